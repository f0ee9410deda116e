#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <tuple>

namespace {

/// Runs the real binary in a folder of its own.
class Command : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "weir-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    std::ofstream(folder_ / "rules.yaml") << "policies:\n  api:\n    limits:\n      a: {token_bucket: 1/s}\n";
    std::ofstream(folder_ / "typo.yaml") << "policies:\n  api:\n    limts: {}\n";
    std::ofstream(folder_ / "events") << "{\"at\": 0}\n{\"at\": 0.25}\n";
    std::ofstream(folder_ / "mixed") << "{\"at\": 0}\n?\n";
    std::ofstream(folder_ / "empty").flush();
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  int weir(const std::string& arguments) {
    const std::string command = "cd '" + folder_.string() + "' && '" WEIR_BINARY "' >out 2>err " + arguments;
    const int status = std::system(command.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::string read(const char* file) {
    std::ostringstream text;
    text << std::ifstream(folder_ / file).rdbuf();
    return text.str();
  }

 private:
  std::filesystem::path folder_;
};

TEST_F(Command, ExitCodesNameTheKindOfFailure) {
  const std::initializer_list<std::tuple<const char*, int, const char*>> cases{
      {"", 64, "replay"},
      {"chek", 64, "chek"},
      {"check", 64, "RULES"},
      {"check typo.yaml", 78, "typo.yaml:3: unknown key \"limts\""},
      {"check absent.yaml", 78, "No such file"},
      {"replay typo.yaml events", 78, "typo.yaml:3: "},
      {"replay rules.yaml events --policy apj", 64, "did you mean \"api\"?"},
      {"replay rules.yaml absent", 66, "No such file"},
      {"replay rules.yaml .", 66, "Is a directory"},
      {"replay rules.yaml rules.yaml", 65, "rules.yaml:1: it is not a line of an access log"},
      {"replay rules.yaml events --decisions >/dev/full", 74, "cannot write"},
      {"replay rules.yaml mixed", 0, "mixed:2: "},
      {"replay rules.yaml empty", 0, ""}};
  for (const auto& [arguments, exit_code, message] : cases) {
    EXPECT_EQ(weir(arguments), exit_code) << arguments;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, read("err"));
  }
}

TEST_F(Command, PrintsWhatItWasAskedForAndNothingElse) {
  const std::initializer_list<std::tuple<const char*, const char*>> cases{
      {"check rules.yaml", "rules.yaml: ok, 1 policy, 1 limit\n"},
      {"replay rules.yaml events",
       "2  requests, from 1970-01-01 00:00:00 to 1970-01-01 00:00:00 UTC\n1  allowed\n1  refused (50%)\n1    "
       "api/a: rate\n"},
      {"replay rules.yaml - --decisions <events",
       R"({"allowed":true,"limit":"a","remaining":0,"reset_after_ms":1000})"
       "\n"
       R"({"allowed":false,"reason":"rate","limit":"a","remaining":0,"retry_after_ms":750,"reset_after_ms":750})"
       "\n"},
      {"replay --json rules.yaml empty",
       R"({"requests":0,"allowed":0,"refused":0,"other":0,"skipped":0,"unrouted":0,"delayed":0,"refusals":[],)"
       R"("limits":[{"policy":"api","limit":"a","shadow":false,"tried":false,"refused":0,"by":[],"keys":0,)"
       R"("keys_estimated":false,"top":[],"top_undercount":0}],"notes":[],"late":0})"
       "\n"}};
  for (const auto& [arguments, output] : cases) {
    EXPECT_EQ(weir(arguments), 0) << arguments;
    EXPECT_EQ(read("out"), output);
    EXPECT_EQ(read("err"), "");
  }
}

}  // namespace
