"""Builds and runs the project in consumer/."""
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WEIR_BUILD"])
SERVER_NEEDS = ["CLI11", "fmt", "GTest", "Protobuf", "spdlog", "ZLIB"]
LIBRARIES_NEED = ["Boost", "OpenSSL", "yaml-cpp"]


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout


def build(folder, options, hidden):
    hiding = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}={name in hidden}" for name in SERVER_NEEDS + LIBRARIES_NEED]
    # In a Debug build weir compiles its files together, which takes a fraction of the time.
    run("cmake", "-S", SOURCE / "tests/package/consumer", "-B", folder, "-G", "Ninja", f"-DWEIR_SOURCE={SOURCE}",
        "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0", *hiding, *options)
    run("cmake", "--build", folder)


def check_core_alone(case, folder, *options):
    build(folder, options, SERVER_NEEDS + LIBRARIES_NEED)
    case.assertIn("sent 5 of 8", run(folder / "limiter"))
    for program in "policies", "transcoding":
        case.assertFalse((folder / program).exists(), "a library was offered without its dependencies")


def check_every_library(case, folder, *options, hidden=()):
    build(folder, options, [*SERVER_NEEDS, *hidden])
    case.assertIn("acme: rate, by tokens", run(folder / "policies", SOURCE / "examples/llm_budget.yaml"))
    case.assertIn("video 1 ends", run(folder / "transcoding", SOURCE / "examples/transcoding.yaml",
                                      env={**os.environ, "REDIS_URL": "memory"}))
    case.assertNotIn("-Werror", (folder / "build.ninja").read_text())
