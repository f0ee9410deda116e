#include "cli/serve_command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "cli/empty_values.hpp"
#include "server/serve.hpp"
#include "text/units.hpp"
#include "weir/error.hpp"
#include "weir/redis.hpp"

namespace weir::cli {
namespace {

constexpr std::uint32_t most_threads = 1024;

/// "--max-keys" is also WEIR_MAX_KEYS.
std::string variable_for(std::string_view flag) {
  std::string name = "WEIR_";
  for (const char letter : flag.substr(flag.find_first_not_of('-'))) {
    name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return name;
}

template <class Number>
Number above_zero(Number number) {
  if (number == Number{}) throw BadRequest("it must be more than 0");
  return number;
}

std::string text(const std::string& given) {
  if (given.empty()) throw BadRequest("it is empty");
  return given;
}
std::size_t count(const std::string& given) { return detail::parse_count(given); }
std::size_t positive_count(const std::string& given) { return above_zero(count(given)); }
std::size_t bytes(const std::string& given) { return detail::parse_memory_cap(given); }

std::uint32_t count_up_to(std::uint32_t most, const std::string& given) {
  const std::size_t number = positive_count(given);
  if (number > most) throw BadRequest("it must be at most " + std::to_string(most));
  return static_cast<std::uint32_t>(number);
}
std::size_t thread_count(const std::string& given) { return count_up_to(most_threads, given); }
std::uint32_t weight(const std::string& given) { return count_up_to(RedisOptions::max_weight, given); }

std::string node_name(const std::string& given) {
  const auto is_control = [](unsigned char letter) { return std::iscntrl(letter) != 0; };
  if (given.size() > bounds::max_name || std::ranges::any_of(given, is_control)) {
    throw BadRequest("it must be one line of at most 128 bytes");
  }
  return text(given);
}

bool take_or_ignore(const std::string& given) {
  if (!detail::same_word(given, "take") && !detail::same_word(given, "ignore"))
    throw BadRequest("write take or ignore");
  return detail::same_word(given, "take");
}

Duration duration(const std::string& given) {
  const Duration length = above_zero(detail::parse_duration(given));
  if (length > bounds::max_period) throw BadRequest("it must be at most 366 days");
  return length;
}

server::log::Format log_format(const std::string& given) {
  if (detail::same_word(given, "json")) return server::log::Format::json;
  if (detail::same_word(given, "text")) return server::log::Format::text;
  throw BadRequest("it must be text or json");
}

bool on_or_off(const std::string& given) {
  if (!detail::same_word(given, "on") && !detail::same_word(given, "off")) throw BadRequest("it must be on or off");
  return detail::same_word(given, "on");
}

class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(&command) {}

  template <class Target, class Value>
  CLI::Option* add(const std::string& flag, const char* kind, Target& target, Value (*read)(const std::string&),
                   const char* help) const {
    return add(flag, kind, help, [&target, read](const std::string& given) { target = read(given); });
  }

  void add_listeners(const std::string& flag, std::vector<std::string>& names, const char* help) const {
    add(flag, "LISTENER", help, [&names](const std::string& given) { names.push_back(given); })
        ->delimiter(',')
        ->take_all();
  }

 private:
  CLI::Option* add(const std::string& flag, const char* kind, const char* help,
                   std::function<void(const std::string&)> take) const {
    auto take_each = [flag, take = std::move(take)](const CLI::results_t& values) {
      try {
        std::ranges::for_each(values, take);
      } catch (const BadRequest& error) {
        throw CLI::ValidationError(flag, error.what());
      }
      return true;
    };
    return command_->add_option(flag, CLI::callback_t(take_each), help)
        ->type_name(kind)
        ->envname(variable_for(flag));
  }

  CLI::App* command_;
};

}  // namespace

void add_serve_command(CLI::App& app, int& exit_code) {
  CLI::App* command = app.add_subcommand("serve", "Run the server");
  const auto options = std::make_shared<server::ServeOptions>();
  command->callback([options, command, &exit_code] {
    refuse_empty_variables(*command);
    if (options->rules.empty() && options->envoy_config.empty())
      throw CLI::RequiredError("RULES or --envoy-config");
    exit_code = server::serve(*options);
  });

  const Flags flags(*command);
  flags.add("RULES", "FILE", options->rules, text, "The rules; reloaded when they change");
  flags.add("--envoy-config", "PATH", options->envoy_config, text,
            "A file or folder of envoyproxy/ratelimit's YAML");
  flags.add("--http", "ADDR", options->http, text, "Where the API listens, or off [127.0.0.1:7420]");
  flags.add("--admin", "ADDR", options->admin, text, "The dashboard and /metrics, or off [127.0.0.1:7421]");
  flags.add("--resp", "ADDR", options->resp, text, "Where the Redis protocol listens [off]");
  flags.add("--grpc", "ADDR", options->grpc, text, "Where Envoy's rate limit service listens [off]");
  flags.add("--gateway", "ADDR", options->gateway, text, "Where the reverse proxy listens [off]");
  flags.add("--store", "URL", options->store, text, "memory or a Redis URL; overrides the rules");
  flags.add("--weight", "N", options->weight, weight, "This node's part of shared limits, against the others' [1]");
  flags.add("--name", "NAME", options->name, node_name,
            "This node, on the dashboard and in alerts [the host's name]");
  flags.add("--published-rules", "WORD", options->takes_published, take_or_ignore,
            "take or ignore the rules that other nodes publish [take]");
  flags.add("--threads", "N", options->threads, thread_count, "[one for each usable core]");
  flags.add("--state", "FILE", options->state, text, "Where usage is saved, or none [in ~/.local/state/weir]");
  flags.add("--save-every", "TIME", options->save_every, duration, "How often usage is saved [10s]");
  flags.add("--counting", "on|off", options->engine.count, on_or_off, "Of decisions and hot keys [on]");
  flags.add("--log-format", "text|json", options->log_format, log_format, "Of the lines on standard error [text]");

  flags.add("--token-file", "FILE", options->token_file, text, "Holds the token that clients must send");
  flags.add("--admin-token-file", "FILE", options->admin_token_file, text,
            "Holds the dashboard's token [that of --token-file, or else a new one in the log]");
  flags.add_listeners("--no-auth", options->no_auth, "Ask for no token on http, admin, resp or grpc");
  flags.add("--tls-cert", "FILE", options->tls_cert, text, "A PEM certificate chain; turns TLS on");
  flags.add("--tls-key", "FILE", options->tls_key, text, "Its PEM key");
  flags.add_listeners("--no-tls", options->no_tls, "Leave http, admin, resp, grpc or gateway without TLS");

  flags.add("--max-keys", "N", options->max_keys, positive_count, "Overrides the rules' cap on keys");
  flags.add("--max-bytes", "SIZE", options->max_bytes, bytes, "Overrides the rules' cap on memory");
  flags.add("--max-connections", "N", options->max_connections, positive_count, "To a listener [10000]");
  flags.add("--max-waiters", "N", options->max_waiters, count, "In queues [3/4 of a listener's connections]");
  flags.add("--client-timeout", "TIME", options->timeouts.client, duration,
            "To send a request, or to read any of an answer [10s]");
  flags.add("--idle-timeout", "TIME", options->timeouts.idle, duration, "Between requests on a connection [2min]");
  flags.add("--drain-timeout", "TIME", options->drain, duration, "For the gateway's responses at a stop [8s]");
}

}  // namespace weir::cli
