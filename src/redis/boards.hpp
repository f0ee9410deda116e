#pragma once

// Boards: where servers leave texts for each other. Each is one key, whose entries end one by one.

#include <future>
#include <map>
#include <string>
#include <string_view>

#include "weir/redis.hpp"

namespace weir::redis {

/// Texts by name. Anyone who can write to Redis can forge them.
using Board = std::map<std::string, std::string>;

struct Posting {
  std::string name{};  ///< with none, the board is only read
  std::string text{};
  Duration life{};  ///< zero takes the entry down
};

/// Replaces the entry of that name, and gives the board's other entries, or StoreDown.
std::future<Board> post(const RedisStore& store, std::string_view board, Posting posting = {});

}  // namespace weir::redis
