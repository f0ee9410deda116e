#pragma once

// The same messages in proto3's JSON form.

#include <functional>
#include <string>
#include <string_view>

#include "envoy/messages.hpp"

namespace weir::envoy {

/// Gives `use` a query that lasts until it returns. Throws BadRequest.
void read_json_query(std::string_view text, const std::function<void(const Query&)>& use);
std::string json_answer(const Answer& answer);

}  // namespace weir::envoy
