#include "server/resp/client.hpp"

#include <atomic>
#include <charconv>
#include <optional>

#include "routes/text.hpp"
#include "text/units.hpp"

namespace weir::server::resp {
namespace {

using detail::same_word;

constexpr std::size_t databases = 16;
constexpr std::size_t longest_name = 256;

// Clients choose their commands by the version, and wait for a server that is a replica or is loading.
constexpr std::string_view redis_version = "7.0.0";
constexpr std::string_view info_after_version =
    "\r\nserver_name:weir\r\nredis_mode:standalone\r\n\r\n"
    "# Persistence\r\nloading:0\r\n\r\n"
    "# Replication\r\nrole:master\r\nconnected_slaves:0\r\n\r\n"
    "# Cluster\r\ncluster_enabled:0\r\n";

std::int64_t next_id() {
  static std::atomic<std::int64_t> last{0};
  return ++last;
}

/// Settings that can make no difference here: nothing can be cached or evicted.
bool has_no_effect(std::string_view subcommand) {
  return same_word(subcommand, "setinfo") || same_word(subcommand, "tracking") ||
         same_word(subcommand, "no-evict") || same_word(subcommand, "no-touch") || same_word(subcommand, "capa");
}

}  // namespace

Client::Client(const Token* token) : token_(token), id_(next_id()) { reset(); }

void Client::reset() {
  welcome_ = token_ == nullptr;
  version_ = Version::two;
  name_.clear();
  select("0");
}

void Client::answer(Verb verb, Words words, std::string& output) {
  Writer out(output, version_);
  switch (verb) {
    case Verb::hello:
      return hello(words, output);
    case Verb::client:
      return client(words, out);
    case Verb::command:
      return describe_commands(words, out);
    case Verb::cluster:
      throw Rejection("ERR This instance has cluster support disabled");
    case Verb::auth:
      authenticate(words.back());
      out.status("OK");
      break;
    case Verb::select:
      select(words[1]);
      out.status("OK");
      break;
    case Verb::config:
      if (!same_word(words[1], "get")) reject_subcommand(words);
      out.map(0);
      break;
    case Verb::info:
      out.text("# Server\r\nredis_version:" + std::string(redis_version) + std::string(info_after_version));
      break;
    default:  // PING and ECHO
      words.size() == 1 ? out.status("PONG") : out.text(words[1]);
  }
}

void Client::authenticate(std::string_view password) {
  if (token_ != nullptr && !token_->matches(password)) {
    throw Rejection("WRONGPASS invalid username-password pair; the password is the server's token");
  }
  welcome_ = true;
}

void Client::hello(Words words, std::string& output) {
  if (words.size() > 1 && words[1] != "2" && words[1] != "3")
    throw Rejection("NOPROTO unsupported protocol version");
  std::optional<std::string_view> password;
  std::optional<std::string_view> name;
  for (std::size_t at = 2; at < words.size(); ++at) {
    if (same_word(words[at], "auth") && at + 2 < words.size()) {
      password = words[at += 2];
    } else if (same_word(words[at], "setname") && at + 1 < words.size()) {
      name = words[++at];
    } else {
      throw Rejection("ERR Syntax error in HELLO option");  // which may be a misplaced password
    }
  }
  if (password) authenticate(*password);
  if (!welcome_) throw Rejection("NOAUTH Authentication required; send AUTH first, or HELLO 3 AUTH default TOKEN");
  if (name) rename(*name);
  if (words.size() > 1) version_ = words[1] == "2" ? Version::two : Version::three;

  Writer out(output, version_);
  out.map(7).text("server").text("weir").text("version").text(redis_version);
  out.text("proto").integer(static_cast<int>(version_)).text("id").integer(id_);
  out.text("mode").text("standalone").text("role").text("master").text("modules").array(0);
}

void Client::client(Words words, Writer out) {
  const auto is = [words](std::string_view subcommand, std::size_t size) {
    return words.size() == size && same_word(words[1], subcommand);
  };
  if (is("id", 2)) {
    out.integer(id_);
  } else if (is("getname", 2)) {
    out.text_or_null(name_);
  } else if (is("setname", 3)) {
    rename(words[2]);
    out.status("OK");
  } else if (words.size() > 2 && has_no_effect(words[1])) {
    out.status("OK");
  } else {
    reject_subcommand(words);
  }
}

void Client::rename(std::string_view name) {
  if (!routes::is_visible(name) || name.size() > longest_name) {
    throw Rejection("ERR a client's name is one word of printable ASCII, at most 256 bytes long");
  }
  name_ = name;
}

void Client::select(std::string_view index) {
  std::size_t database = 0;
  const auto [end, error] = std::from_chars(index.data(), index.data() + index.size(), database);
  if (error != std::errc{} || end != index.data() + index.size() || database >= databases) {
    throw Rejection("ERR DB index is out of range");
  }
  space_ = "cell" + std::to_string(database);
}

}  // namespace weir::server::resp
