// [VHOST] CLIENT IDENT USER [TIME] "REQUEST" STATUS BYTES ["REFERER" "AGENT" ["FORWARDED-FOR"] ...]
// A line is read only as far as the columns that are asked for.

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "replay/input/column_names.hpp"
#include "replay/input/syntax.hpp"
#include "routes/client.hpp"
#include "routes/path.hpp"
#include "routes/text.hpp"

namespace weir::replay {
namespace {

using routes::take_until;
constexpr std::size_t absent = std::string_view::npos;

// In the order of the line.
enum class LogField : std::uint8_t { host, ip, user, method, target, path, status, referer, agent, forwarded };
constexpr auto log_field_names = std::to_array<std::string_view>(
    {"host", "ip", "user", "method", target_column, "path", "status", "referer", "user_agent", forwarded_column});

/// The first lines and one in so many are read to their end, to learn if the log has X-Forwarded-For.
constexpr std::int64_t sampling_step = 251;

/// Of the first quote that is not escaped.
[[gnu::always_inline]] inline std::size_t closing_quote(std::string_view text) {
  for (std::size_t quote = text.find('"'); quote != absent; quote = text.find('"', quote + 1)) {
    std::size_t slashes = 0;
    while (slashes < quote && text[quote - slashes - 1] == '\\') ++slashes;
    if (slashes % 2 == 0) return quote;
  }
  return absent;
}

/// The next text in quotes. One that is cut off goes to the end of the line.
std::string_view take_quoted(std::string_view& text) {
  take_until(text, '"');
  const std::string_view quoted = text.substr(0, closing_quote(text));
  text.remove_prefix(std::min(quoted.size() + 1, text.size()));
  return quoted;
}

std::string_view take_last_word(std::string_view& text) {
  const std::size_t space = text.rfind(' ');
  const std::string_view word = text.substr(space + 1);
  text = text.substr(0, space == absent ? 0 : space);
  return word;
}

/// Undoes nginx's \x22 and Apache's \".
std::string_view unescaped(std::string_view text, std::string& room) {
  if (text.find('\\') == absent) return text;
  room.clear();
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    unsigned char byte = 0;
    if (rest.starts_with("\\x") && rest.size() >= 4 &&
        std::from_chars(&rest[2], rest.data() + 4, byte, 16).ptr == rest.data() + 4) {
      room += static_cast<char>(byte);
      i += 3;
    } else {
      if (rest.starts_with("\\\"") || rest.starts_with("\\\\")) ++i;
      room += text[i];
    }
  }
  return room;
}

/// The parts that every line has.
struct LogLine {
  /// False if it is not a line of an access log.
  [[gnu::always_inline]] bool split(std::string_view line) {
    first_word = line.substr(0, line.find(' '));
    std::size_t open = first_word.size() + std::string_view(" - - ").size();
    usual = line.substr(first_word.size()).starts_with(" - - [");
    if (!usual) open = line.find('[');
    while (open != absent && (open == 0 || line[open - 1] != ' ')) open = line.find('[', open + 1);
    const bool usual_time =
        open != absent && open + usual_time_size + 1 < line.size() && line[open + usual_time_size + 1] == ']';
    const std::size_t close = usual_time ? open + usual_time_size + 1 : line.find(']', open);
    if (close == absent || !line.substr(close).starts_with("] \"")) return false;
    head = line.substr(0, open - 1);
    time = line.substr(open + 1, close - open - 1);
    rest = line.substr(close + 3);
    return true;
  }

  static constexpr std::size_t usual_time_size = std::string_view("01/Jan/2027:00:00:00 +0000").size();

  std::string_view head;
  std::string_view first_word;
  bool usual = false;  ///< the head is the client and two dashes
  std::string_view time;
  std::string_view rest;  ///< from the start of the request
};

class AccessLog final : public Syntax {
 public:
  AccessLog(const LogLine& first, const TimeOptions& times) : times_(times) {
    read_head(first);
    const std::string_view rest = first.rest.substr(closing_quote(first.rest) + 1);
    read_tail(rest);
    first_has_host_ = !field(LogField::host).empty();
    first_has_agent_ = rest.find('"') != absent;
  }

  [[nodiscard]] Format format() const override { return Format::access_log; }

  [[nodiscard]] Presence presence(std::string_view column) const override {
    const std::optional<LogField> found = field_named(column);
    if (!found) return Presence::never;
    const bool lacking = (found == LogField::host && !first_has_host_) ||
                         ((found == LogField::referer || found == LogField::agent) && !first_has_agent_) ||
                         (found == LogField::forwarded && !seen_forwarded_);
    return lacking ? Presence::perhaps : Presence::yes;
  }

  void add_column(std::string_view column) override {
    furthest_ = std::max(furthest_, wanted_.emplace_back(field_named(column).value_or(LogField::ip)));
    rooms_.emplace_back();
  }

  bool read(Lines& lines, Time& at, std::vector<std::string_view>& parts) override {
    LogLine line;
    if (!line.split(lines.text()))
      throw BadRequest(R"(it is not CLIENT - USER [TIME] "REQUEST", as in an access log)");
    at = times_.read(line.time);
    read_head(line);
    const std::size_t request_size = closing_quote(line.rest);
    if (request_size == absent) throw BadRequest("it is cut off in its request");
    if (furthest_ >= LogField::method) read_request(line.rest.substr(0, request_size));
    const bool sampled = lines.number() < sampling_step || lines.number() % sampling_step == 0;
    if (furthest_ >= LogField::status || sampled) read_tail(line.rest.substr(request_size + 1));
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (wanted_[i] == LogField::ip && line.usual) {
        parts[i] = line.first_word;
      } else {
        parts[i] = value_of(wanted_[i], rooms_[i]);
      }
    }
    return true;
  }

 private:
  static std::optional<LogField> field_named(std::string_view column) {
    const auto rank = [&](std::string_view name) { return std::min(rank_as(column, name), rank_as(name, column)); };
    const auto* best = std::ranges::min_element(log_field_names, {}, rank);
    if (rank(*best) == no_fit) return std::nullopt;
    return static_cast<LogField>(best - log_field_names.begin());
  }

  std::string_view& field(LogField which) { return fields_[static_cast<std::size_t>(which)]; }

  void read_head(const LogLine& line) {
    for (const LogField rare : {LogField::host, LogField::user, LogField::forwarded}) field(rare) = {};
    field(LogField::ip) = line.first_word;
    if (!line.usual) read_unusual_head(line.head);
  }

  [[gnu::noinline]] void read_unusual_head(std::string_view head) {
    std::string_view before = head;
    field(LogField::user) = take_last_word(before);
    const std::string_view ident = take_last_word(before);
    const std::string_view up_to_client = before;
    const std::string_view client = take_last_word(before);
    if (before.empty()) return;
    if (ident != "-" && !routes::parse_ip(client)) {  // the user's name has spaces
      take_until(head, ' ');
      take_until(head, ' ');
      field(LogField::user) = head;
      return;
    }
    field(LogField::ip) = client;
    if (before.ends_with(',')) {
      field(LogField::forwarded) = up_to_client;  // logged in place of the peer
      seen_forwarded_ = true;
    } else if (before.find(' ') == absent) {
      field(LogField::host) = before;
    }
  }

  /// A server also logs what was no request, such as a TLS handshake on the wrong port.
  void read_request(std::string_view request) {
    std::string_view method = take_until(request, ' ');
    if (constexpr std::string_view usual = " HTTP/1.1"; request.ends_with(usual)) {
      request.remove_suffix(usual.size());
    } else if (const std::size_t space = request.rfind(' '); request.substr(space + 1).starts_with("HTTP/")) {
      request = request.substr(0, space == absent ? 0 : space);
    }
    if (request.empty() || std::ranges::count(method, '\\') > 0) method = request = {};
    field(LogField::method) = method;
    field(LogField::target) = field(LogField::path) = request;
  }

  void read_tail(std::string_view tail) {
    take_until(tail, ' ');
    field(LogField::status) = take_until(tail, ' ');
    field(LogField::referer) = take_quoted(tail);
    field(LogField::agent) = take_quoted(tail);
    if (tail.empty()) return;
    // It is the next field, in quotes or not. Another there, such as a duration, is no address.
    tail = routes::trimmed(tail);
    std::string_view list = tail.starts_with('"') ? take_quoted(tail) : tail.substr(0, tail.find(" \""));
    const std::string_view whole = list;
    if (!routes::parse_ip(routes::take_last(list))) return;
    field(LogField::forwarded) = whole;
    seen_forwarded_ = true;
  }

  std::string_view value_of(LogField which, std::string& room) {
    const std::string_view text = field(which);
    if (which == LogField::ip) return text;
    if (text.empty() || text == "-") return {};
    if (which == LogField::host) return room = routes::normal_host(text);
    if (which == LogField::method) return room = routes::upper_case(text);
    const std::string_view plain = unescaped(text, room);
    if (which == LogField::path) return room = routes::Path::decoded_first(routes::Uri(plain).path).text();
    return plain;
  }

  TimeReader times_;
  std::array<std::string_view, log_field_names.size()> fields_;
  std::vector<LogField> wanted_;
  std::vector<std::string> rooms_;
  LogField furthest_ = LogField::ip;
  bool first_has_host_ = false;
  bool first_has_agent_ = false;
  bool seen_forwarded_ = false;
};

}  // namespace

std::unique_ptr<Syntax> access_log_syntax(std::string_view line, const TimeOptions& times) {
  LogLine first;
  return first.split(line) ? std::make_unique<AccessLog>(first, times) : nullptr;
}

}  // namespace weir::replay
