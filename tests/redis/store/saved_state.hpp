#pragma once

// The fixtures of Redis's state, and the rules that they were saved under.

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "weir/weir.hpp"

namespace weir::testing {

using namespace std::chrono_literals;

inline constexpr Time saved_at{3'471'638'400s};

inline std::vector<Policy> saved_policies() {
  Limit named{"a:b", token_bucket(5, 1h), {"user", "ip"}};
  named.if_missing = IfMissing::share;
  std::vector<Policy> policies{
      {"wide", {{"a", token_bucket(20'000'003, 1h)}}},
      {"long", {{"a", sliding_window(100, 20s)}}},
      {"line", {{"a", token_bucket(2, 1s)}}},
      {"names", {named}},
      {"spread",
       {{"a", fixed_window(5, 1h), {"user"}}, {"b", concurrency(3), {"ip"}}, {"c", token_bucket(9, 9h)}}}};
  for (const Algorithm& algorithm :
       {token_bucket(6, 30s).burst(5), leaky_bucket(6, 30s).queue(3), fixed_window(5, std::chrono::weeks{1}),
        sliding_window(5, 20s).margin(1s), sliding_counter(5, 20s), warm_up(6, 30s).over(40s), concurrency(3)}) {
    policies.push_back({std::string(to_string(algorithm.kind())), {{"a", algorithm, {"user"}}}});
  }
  return policies;
}

/// A word is bare, or is in quotes with \xNN for its spaces, quotes, backslashes and bytes that do not print.
inline std::string unquoted(std::string_view word) {
  if (word.starts_with('"')) word = word.substr(1, word.size() - 2);
  std::string bytes;
  for (; !word.empty(); word.remove_prefix(word[0] == '\\' ? 4 : 1)) {
    bytes += word[0] == '\\' ? static_cast<char>(std::stoi(std::string(word.substr(2, 2)), nullptr, 16)) : word[0];
  }
  return bytes;
}

inline std::vector<std::vector<std::string>> commands_in(const std::string& fixture) {
  std::vector<std::vector<std::string>> commands;
  std::ifstream file(WEIR_SOURCE_DIR "/tests/redis/store/" + fixture);
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    std::vector<std::string>& words = commands.emplace_back();
    std::istringstream in(line);
    for (std::string word; in >> word;) words.push_back(unquoted(word));
  }
  return commands;
}

}  // namespace weir::testing
