"""Another project takes weir's source with FetchContent."""
import os
import shutil
import unittest

from consuming import BUILD, SOURCE, check_core_alone, check_every_library, run


class Fetched(unittest.TestCase):
    def test_core_needs_no_other_library_and_the_rest_come_with_theirs(self):
        # The same folder each time, so that ccache knows the files.
        work = BUILD / "tests/package/source"
        shutil.rmtree(work, ignore_errors=True)

        # A repository of the files as they are now, committed or not.
        repository = work / "weir"
        for name in "cmake", "include", "src":
            shutil.copytree(SOURCE / name, repository / name)
        shutil.copy(SOURCE / "CMakeLists.txt", repository)
        plain = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        for words in ["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=weir"]:
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words,
                cwd=repository, env=plain)

        url = f"-DWEIR_URL={repository.as_uri()}"
        check_core_alone(self, work / "build", url)
        self.assertNotRegex((work / "build/CMakeCache.txt").read_text(), "WEIR_CHART_JS|NGHTTP2")
        check_every_library(self, work / "build", url)
