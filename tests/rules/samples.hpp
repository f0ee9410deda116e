#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "weir/error.hpp"
#include "weir/rules.hpp"

namespace weir::samples {

/// A file whose one limit has `body`, from line 5 on.
inline std::string with_limit(const std::string& body) {
  std::string yaml = "policies:\n  p:\n    limits:\n      a:\n        ";
  for (const char letter : body) yaml += letter == '\n' ? "\n        " : std::string(1, letter);
  return yaml + "\n";
}

/// A file whose one policy has `more` on line 4.
inline std::string with_policy(const std::string& more) {
  return "policies:\n  p:\n    limits: {a: {token_bucket: 1/s}}\n    " + more + "\n";
}

inline Limit limit_of(const std::string& body) { return parse_rules(with_limit(body)).policies.at(0).limits.at(0); }

template <class Work>
std::string error_from(const Work& work) {
  try {
    work();
  } catch (const InvalidRule& error) {
    return error.what();
  }
  return "no error";
}

inline std::string error_in(const std::string& yaml) {
  return error_from([&] { parse_rules(yaml, "f"); });
}

struct Mistake {
  std::string yaml;
  int line;
  std::string cause;
};

inline void expect_errors(std::initializer_list<Mistake> mistakes) {
  for (const auto& [yaml, line, cause] : mistakes) {
    const std::string error = error_in(yaml);
    EXPECT_TRUE(error.starts_with(std::string("f:").append(std::to_string(line)).append(": "))) << error;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, error) << yaml.substr(0, 200);
  }
}

}  // namespace weir::samples
