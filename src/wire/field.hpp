#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace weir::wire {

/// What a field of an operation can be. Only a replay's events have the last three.
enum class Word : std::uint8_t {
  policy,
  attrs,
  cost,
  costs,
  wait,
  hold,
  priority,
  id,
  length,  ///< `for`
  limit,
  ticket,
  outcome,
  latency,
  op,
  at,
  as
};

inline constexpr auto word_names =
    std::to_array<std::string_view>({"policy", "attrs", "cost", "costs", "wait", "hold", "priority", "id", "for",
                                     "limit", "ticket", "outcome", "latency", "op", "at", "as"});

constexpr std::string_view to_string(Word word) { return word_names[static_cast<std::size_t>(word)]; }

/// One value, still as text. `attrs` and `costs` give one field for each member.
struct Field {
  Word word;
  std::string_view member;
  std::string_view value;
};
using Fields = std::span<const Field>;

/// `names` spells the values of `Enum` in order.
template <class Enum, std::size_t Count>
constexpr std::optional<Enum> find_name(std::string_view text, const std::array<std::string_view, Count>& names) {
  for (std::size_t i = 0; i < Count; ++i) {
    if (names[i] == text) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// Throws BadRequest with the nearest of `names`.
[[noreturn]] void throw_unknown(std::string_view what, std::string_view text,
                                std::span<const std::string_view> names);

}  // namespace weir::wire
