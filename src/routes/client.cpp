#include "routes/client.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <iterator>

#include "routes/text.hpp"
#include "text/patterns.hpp"
#include "text/words.hpp"
#include "weir/error.hpp"

namespace weir::routes {
namespace {

constexpr Ip within_subscriber = UINT64_MAX;

bool is_ipv4(Ip address) { return address >> 32U == 0xFFFF; }
/// 64:ff9b::/96, where a translator puts every IPv4 client.
bool is_translated(Ip address) { return address >> 32U == Ip{0x64'FF9B} << 64U; }

}  // namespace

std::optional<Ip> parse_ip(std::string_view text) { return detail::parse_peer(take_until(text, '%')); }

std::string ip_text(Ip address) {
  std::array<unsigned char, 16> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<unsigned char>(address >> (120 - 8 * i));
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (!is_ipv4(address)) return inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
  char* end = text.data();  // inet_ntop would call sprintf, which takes longer than a decision
  for (std::size_t i = 12; i < bytes.size(); ++i) {
    end = std::to_chars(end, end + 3, bytes[i]).ptr;
    *end++ = '.';
  }
  return {text.data(), end - 1};
}

bool is_loopback(Ip address) { return address == 1 || address >> 24U == 0xFFFF7F; }

void TrustedProxies::add(std::string_view network) {
  const auto parsed = detail::parse_network(network);
  if (!parsed) throw InvalidRule(detail::quote(network) + " is not an address or a CIDR, such as 10.0.0.0/8");
  networks_.push_back(*parsed);
}

bool TrustedProxies::contains(Ip address) const {
  return std::ranges::any_of(networks_, [&](const auto& network) {
    const auto [first, varying] = network;
    return (address | varying) == (first | varying);
  });
}

std::optional<Ip> TrustedProxies::client_in(std::string_view forwarded_for) const {
  std::optional<Ip> client;
  while (!forwarded_for.empty() && (!client || contains(*client))) {
    const std::optional<Ip> earlier = parse_ip(take_last(forwarded_for));
    if (!earlier) break;
    client = earlier;
  }
  return client;
}

ClientNames::ClientNames(const std::vector<std::string_view>& patterns) {
  for (const std::string_view pattern : patterns) {
    const auto network = detail::parse_network(pattern);
    if (!network || is_ipv4(network->first)) continue;
    const auto [address, varying] = *network;
    edges_.insert(edges_.end(), {address & ~varying, (address | varying) + 1});
  }
  std::ranges::sort(edges_);
}

std::string ClientNames::name_of(Ip address) const {
  if (is_ipv4(address) || is_translated(address)) return ip_text(address);
  const auto above = std::ranges::upper_bound(edges_, address);
  return ip_text(std::max(address & ~within_subscriber, above == edges_.begin() ? 0 : *std::prev(above)));
}

}  // namespace weir::routes
