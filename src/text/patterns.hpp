#pragma once

// Addresses, networks and globs. An address is 128 bits, with IPv4 mapped into IPv6.

#include <optional>
#include <string_view>
#include <utility>

#include "weir/detail/kernel.hpp"

namespace weir::detail {

enum class Wildcards : bool { star_only, star_and_mark };

/// A client's address as servers print it, perhaps with a port: `192.0.2.1:1000` or `[2001:db8::1]:1000`.
std::optional<Wide> parse_peer(std::string_view text);

/// The address in `pattern` and the bits of it that may vary, or nothing if it is not an address or a network.
/// Throws InvalidRule if it was surely meant as one.
std::optional<std::pair<Wide, Wide>> parse_network(std::string_view pattern);

/// `*` stands for any text and `?`, unless it is `star_only`, for one character.
bool glob_matches(std::string_view glob, std::string_view text, Wildcards wildcards = Wildcards::star_and_mark);

}  // namespace weir::detail
