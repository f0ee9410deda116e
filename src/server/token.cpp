#include "server/token.hpp"

#include <openssl/crypto.h>
#include <sysexits.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <fstream>
#include <iomanip>

#include "engine/hasher.hpp"
#include "routes/text.hpp"
#include "server/failure.hpp"
#include "text/units.hpp"
#include "text/words.hpp"

namespace weir::server {
namespace {

constexpr int longest_token = 4096;
using detail::byte_order_mark;

}  // namespace

Token::Token(const std::filesystem::path& file) {
  const auto fail = [&](const std::string& cause) {
    throw Failure(EX_CONFIG, "token file " + file.string() + ": " + cause);
  };
  std::ifstream in(file);
  in >> std::setw(longest_token) >> secret_;
  if (!in.is_open() || in.bad()) fail(last_system_error());
  if (secret_.starts_with(byte_order_mark)) secret_.erase(0, byte_order_mark.size());
  if (secret_.empty()) fail("it is empty");
  if (char more = 0; !routes::is_visible(secret_) || in >> more) {
    fail("it must hold one word of printable ASCII, at most " + std::to_string(longest_token) + " bytes long");
  }
}

Token Token::random() {
  std::array<unsigned char, 16> bytes{};
  detail::fill_randomly(std::as_writable_bytes(std::span(bytes)));
  Token token;
  boost::algorithm::hex_lower(bytes, std::back_inserter(token.secret_));
  return token;
}

bool Token::matches(std::string_view guess) const {
  return guess.size() == secret_.size() && CRYPTO_memcmp(guess.data(), secret_.data(), secret_.size()) == 0;
}

std::optional<std::string_view> bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "Bearer ";
  if (!detail::same_word(authorization.substr(0, scheme.size()), scheme)) return std::nullopt;
  return routes::trimmed(authorization.substr(scheme.size()));
}

}  // namespace weir::server
