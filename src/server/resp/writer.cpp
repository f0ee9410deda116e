#include "server/resp/writer.hpp"

namespace weir::server::resp {
namespace {

std::string_view start_of(const std::exception& error) {
  if (dynamic_cast<const Rejection*>(&error) != nullptr) return "-";
  if (dynamic_cast<const StoreFull*>(&error) != nullptr) return "-OOM ";
  if (dynamic_cast<const StoreDown*>(&error) != nullptr) return "-STOREDOWN ";
  return "-ERR ";
}

}  // namespace

Writer& Writer::status(std::string_view text) { return line("+", text); }
Writer& Writer::error(const std::exception& error) { return line(start_of(error), error.what()); }

Writer& Writer::text(std::string_view bytes) {
  header('$', std::ssize(bytes));
  out_->append(bytes).append("\r\n");
  return *this;
}

Writer& Writer::text_or_null(std::string_view bytes) { return bytes.empty() ? null() : text(bytes); }
Writer& Writer::null() { return version_ == Version::two ? header('$', -1) : line("_", {}); }

Writer& Writer::map(std::size_t pairs) {
  return version_ == Version::two ? array(2 * pairs) : header('%', static_cast<std::int64_t>(pairs));
}

Writer& Writer::header(char type, std::int64_t number) {
  std::array<char, longest_header> bytes;
  out_->append(bytes.data(), put_header(bytes.data(), type, number) - bytes.data());
  return *this;
}

Writer& Writer::line(std::string_view start, std::string_view text) {
  *out_ += start;
  // A line break in a user's text would forge a reply.
  for (const char letter : text) *out_ += letter == '\r' || letter == '\n' ? ' ' : letter;
  *out_ += "\r\n";
  return *this;
}

}  // namespace weir::server::resp
