#pragma once

#include <memory>
#include <span>

#include "engine/submission.hpp"
#include "redis/node.hpp"

namespace weir::redis {

/// Takes the submission's turns one after another. It copies the items' keys.
Later<Statement> submit(Node& node, const detail::Submission& submission, std::span<const Item> items);
/// Resets one item's key, and says whether it was in use.
Later<bool> forget(Node& node, const detail::Claim& claim, std::string_view key);

}  // namespace weir::redis
