#pragma once

// Who a request is from, and what they are counted as.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/detail/kernel.hpp"

namespace weir::routes {

/// IPv4 is mapped into IPv6.
using Ip = detail::Wide;

/// It may have brackets, a port or a zone.
std::optional<Ip> parse_ip(std::string_view text);
std::string ip_text(Ip address);
bool is_loopback(Ip address);

class TrustedProxies {
 public:
  /// An address or a CIDR. Throws InvalidRule.
  void add(std::string_view network);
  [[nodiscard]] bool contains(Ip address) const;

  /// The client in an X-Forwarded-For that came from a trusted proxy: the last address that is not itself trusted.
  /// Nothing if the list does not end in an address.
  [[nodiscard]] std::optional<Ip> client_in(std::string_view forwarded_for) const;

 private:
  std::vector<std::pair<Ip, Ip>> networks_;  ///< an address and the bits of it that may vary
};

/// Gives all the addresses of an IPv6 /64, which one subscriber holds, one name: the first of them. Where a
/// condition names a part of a /64, each side of that part's edges has its own, so the condition holds for the name
/// just when it holds for the address.
class ClientNames {
 public:
  /// `patterns` are those of the conditions on the address.
  explicit ClientNames(const std::vector<std::string_view>& patterns = {});

  [[nodiscard]] std::string name_of(Ip address) const;

 private:
  std::vector<Ip> edges_;  ///< sorted
};

}  // namespace weir::routes
