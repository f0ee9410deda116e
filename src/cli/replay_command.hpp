#pragma once

#include <string>

#include "cli/recording_file.hpp"
#include "replay/suggest.hpp"

namespace weir::cli {

struct ReplayArguments {
  std::string rules_file;
  RecordingArguments recording;
  std::string policy;
  std::string store = "memory";
  std::string other_rules_file;
  std::string html_file;
  bool decisions = false;
  bool json = false;
};

struct SuggestArguments {
  RecordingArguments recording;
  replay::Wishes wishes{.per = {"ip"}};
};

// Each returns the exit code, or throws InvalidRule, BadRequest or StoreDown.

/// `weir replay`.
int replay(const ReplayArguments& arguments);
/// `weir suggest`.
int suggest(const SuggestArguments& arguments);

}  // namespace weir::cli
