#include "shell/explain.hpp"

#include <sysexits.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "server/explain/question.hpp"
#include "server/failure.hpp"
#include "server/storage.hpp"
#include "shell/explanation_text.hpp"
#include "shell/remote.hpp"
#include "shell/say.hpp"

namespace weir::shell {
namespace {

using server::explain::Question;

/// Sorts the words into the rules file, the policy and the attributes.
void place_words(Arguments& arguments, ExplainArguments& more) {
  const auto is_pair = [](const std::string& word) { return word.find('=') != std::string::npos; };
  const auto is_yaml = [](const std::string& word) { return word.ends_with(".yaml") || word.ends_with(".yml"); };
  auto next = more.words.begin();
  const auto end = more.words.end();
  const auto names = std::find_if(next, end, is_pair) - next;
  if (more.rules_file.empty() && names > 0 && (names > 1 || !more.url.empty() || is_yaml(*next))) {
    if (is_yaml(*next) || std::filesystem::exists(*next) || !more.url.empty()) more.rules_file = *next++;
  }
  if (next != end && !is_pair(*next)) arguments.policy = *next++;
  arguments.attributes.assign(next, end);
}

Question question_of(const Arguments& arguments, const ExplainArguments& more) {
  const std::string path(server::explain::api_path);
  if (more.url.empty()) {
    if (arguments.policy.empty()) throw BadRequest("name a POLICY, or an HTTP request with --url");
    if (!more.method.empty() || !more.headers.empty() || !more.client.empty()) {
      throw BadRequest("--method, --header and --client go with --url, in place of a policy");
    }
    return {path + '/' + url_encoded(arguments.policy) + request_of(arguments).text(), {}};
  }
  if (!arguments.policy.empty() || !request_of(arguments).text().empty()) {
    throw BadRequest("with --url, the route gives the policy, the attributes, the cost and the priority");
  }
  // In the body, since a header may be a credential and proxies log queries.
  Query form;
  form.add("url", more.url).add_given("method", more.method).add_given("client", more.client);
  for (const std::string& header : more.headers) form.add("header", header);
  return {path, form.text().substr(1)};
}

std::string answer_here(const Question& question, const ExplainArguments& more) {
  using server::explain::Source;
  const Rules rules = load_rules(more.rules_file);
  const std::optional<std::string> url = server::redis_url(rules, more.store);
  RedisOptions options = rules.redis;
  options.unlisted = true;
  options.remember_refusals = false;
  options.timeout = std::max<Duration>(options.timeout, std::chrono::seconds{5});
  options.log = [](Severity /*severity*/, std::string_view message) { say(std::string(message)); };
  Engine engine(rules.policies, open_store(url.value_or("memory"), options));
  return server::explain::answer(question, engine, rules, url ? Source::redis : Source::empty);
}

}  // namespace

int explain(Arguments arguments, ExplainArguments more) {
  place_words(arguments, more);
  const Question question = question_of(arguments, more);
  const bool here = !more.rules_file.empty();
  if (here && more.server_named) throw BadRequest("give a rules file or --server, not both");
  const std::string report =
      here ? answer_here(question, more) : remote_of(arguments).fetch(question.target, question.body);
  std::string text;
  try {
    text = explanation_text(report);
  } catch (const std::exception&) {
    throw server::Failure(EX_UNAVAILABLE, "the server's answer is not an explanation");
  }
  if (std::cout << (more.json ? report + '\n' : text) << std::flush) return EX_OK;
  throw server::Failure(EX_IOERR, "cannot print the explanation");
}

}  // namespace weir::shell
