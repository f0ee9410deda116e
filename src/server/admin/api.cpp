#include "server/admin/api.hpp"

#include <algorithm>
#include <utility>

#include "rules/document.hpp"
#include "server/admin/every_second.hpp"
#include "server/admin/refusal.hpp"
#include "server/admin/reports.hpp"
#include "server/http/call_reader.hpp"
#include "server/log.hpp"
#include "server/shortage.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "wire/explanation.hpp"

namespace weir::server::admin {
namespace {

using http::Status;

constexpr std::size_t most_series = 100;

[[noreturn]] void throw_no_such_call(bool post, std::string_view path) {
  throw Refusal(Status::not_found, std::string("the admin API has no ") + (post ? "POST " : "GET ") +
                                       detail::quote(std::string(api_prefix).append(path)));
}

Api::Answer problem(Status status, std::string_view cause) {
  Api::Answer answer{status, {}};
  http::append_problem(answer.json, status, cause);
  return answer;
}

Api::Answer problem_in(const std::string& file, const rules::Fault& fault) {
  Json json;
  json.add("status", static_cast<int>(Status::bad_request)).add("title", "Bad Request");
  json.add("detail", rules::place(file, fault.line()) + ": " + fault.what());
  return {Status::bad_request,
          json.add("file", file).add("line", fault.line()).add("message", fault.what()).finish()};
}

}  // namespace

class Api::Query {
 public:
  explicit Query(const http::Target& target) {
    decoder_.begin(target);
    while (const auto parameter = decoder_.next_parameter()) parameters_.push_back(*parameter);
  }

  [[nodiscard]] std::vector<std::string_view> all(std::string_view name) const {
    std::vector<std::string_view> values;
    for (const http::Parameter& each : parameters_) {
      if (each.name == name) values.push_back(each.value);
    }
    return values;
  }
  [[nodiscard]] std::string_view one(std::string_view name, std::string_view otherwise = {}) const {
    const std::vector<std::string_view> values = all(name);
    if (values.size() > 1) throw BadRequest(detail::quote(name) + " is given twice");
    return values.empty() ? otherwise : values.front();
  }

 private:
  http::UrlDecoder decoder_;
  std::vector<http::Parameter> parameters_;
};

Api::Api(const ServeOptions& options, Sources sources)
    : sources_(std::move(sources)), name_(options.name), editor_(sources_.rules, sources_.impose) {
  if (options.admin != "off") {
    sampler_ = every_second([this](std::int64_t second, const std::stop_token& /*stop*/) {
      history_.record(sources_.monitor.stats(), second);
      sources_.hot_keys.advance(second);
    });
  }
  if (!sources_.storage.redis()) return;
  fleet_.emplace(*sources_.storage.redis(), editor_, name_, !options.takes_published);
  syncer_ = every_second([this](std::int64_t /*second*/, const std::stop_token& stop) {
    try {
      fleet_->sync(stop);
    } catch (const StoreDown&) {  // NOLINT(bugprone-empty-catch): the store logs its outages
    }
  });
}

bool Api::may_block(bool post, std::string_view path) { return post || path == "/api/rules"; }

Api::Answer Api::answer(bool post, std::string_view target_text, std::string_view body,
                        const std::stop_token& stop) {
  const http::Target target(target_text);
  const std::string_view path = target.path.substr(api_prefix.size());
  try {
    if (!post) return {Status::ok, get(path, Query(target))};
    std::string_view policy = path;
    const std::string_view verb = detail::take_until(policy, '/');
    if (verb == "rules") return {Status::ok, change_rules(path, Query(target), body, stop)};
    if (verb != "explain" && verb != "reset" && verb != "pause") throw_no_such_call(post, path);
    const wire::Op op = wire::find_name<wire::Op>(verb, wire::op_names).value_or(wire::Op::peek);
    http::CallReader reader;
    return {Status::ok, act_on_key(op, reader.read(op, policy, target, body))};
  } catch (const rules::Fault& fault) {
    return problem_in(editor_.file(), fault);
  } catch (const Refusal& refusal) {
    return problem(refusal.status(), refusal.what());
  } catch (const std::exception& error) {
    return problem(http::status_of(error), cause_of(error));
  }
}

std::string Api::get(std::string_view path, const Query& query) {
  if (path == "overview") return overview();
  if (path == "policy") return policy_report(query.one("name"));
  if (path == "rules") return rules_report(editor_.view());
  Json json;
  if (path == "keys") {
    report_keys(json, sources_.hot_keys, query.one("policy"));
    return json.finish();
  }
  if (path != "traffic") throw_no_such_call(false, path);
  const std::int64_t seconds = detail::parse_count(query.one("seconds", "60"));
  if (seconds < 1 || seconds > History::kept_seconds) throw BadRequest("seconds must be from 1 to 900");
  std::vector<std::string_view> policies = query.all("policy");
  if (policies.size() > most_series) throw TooLarge("ask for at most 100 policies at a time");
  if (policies.empty()) policies.emplace_back();
  report_traffic(json, history_, policies, seconds);
  return json.finish();
}

std::string Api::overview() {
  Json json;
  json.add("name", name_).add("reload_failed", sources_.rules.last_reload_failed());
  report_policies(json, sources_.monitor.stats(), history_);
  report_store(json, sources_.storage);
  report_alerts(json, sources_.monitor.firing());
  if (fleet_) report_nodes(json, sources_.storage.redis()->nodes(), fleet_->news());
  return json.finish();
}

std::string Api::policy_report(std::string_view name) {
  const EngineStats stats = sources_.monitor.stats();
  const auto found = std::ranges::find(stats.policies, name, &PolicyStats::name);
  if (found == stats.policies.end()) throw UnknownPolicy("unknown policy " + detail::quote(name));
  const std::shared_ptr<const Rules> rules = sources_.rules.current();
  const auto policy = std::ranges::find(rules->policies, name, &Policy::name);
  Json json;
  report_policy(json, *found, policy == rules->policies.end() ? nullptr : &*policy);
  return json.finish();
}

std::string Api::act_on_key(wire::Op op, const wire::Call& call) const {
  std::string json;
  if (op == wire::Op::peek) {
    wire::append_explanation(json, sources_.engine.explain(call.request));
    return json;
  }
  Engine& engine = sources_.engine;
  const bool ok =
      op == wire::Op::reset ? engine.reset(call.selection()) : engine.pause(call.selection(), call.length);
  if (ok) {
    log::write({"admin_change"}, "the admin API acted on a key",
               {{"op", to_string(op)}, {"policy", call.request.policy}});
  }
  wire::append_ok(json, ok);
  return json;
}

std::string Api::rules_report(const Editor::View& view) const {
  Json json;
  json.add("file", editor_.file()).add("version", view.version).add("read_only", view.read_only);
  return json.add("unsaved", view.unsaved).add("can_publish", fleet_.has_value()).add("text", view.text).finish();
}

Fleet& Api::fleet() {
  if (!fleet_) throw BadRequest("this server has no Redis to publish through");
  return *fleet_;
}

std::string Api::change_rules(std::string_view path, const Query& query, std::string_view body,
                              const std::stop_token& stop) {
  if (path == "rules/withdraw") {
    fleet().withdraw(stop);
    return Json().add("ok", true).finish();
  }
  if (path != "rules" && path != "rules/check") throw_no_such_call(true, path);
  const std::string_view version = query.one("version");
  if (version.empty()) throw BadRequest("give the version that was edited, as GET /api/rules says it");
  if (path == "rules/check") return Json().add_all("warnings", editor_.check(version, body)).finish();

  const std::string_view reach = query.one("publish", "no");
  if (reach == "no") return rules_report(editor_.save(version, body, false));
  if (reach != "yes" && reach != "everywhere") throw BadRequest("publish is no, yes or everywhere");
  Fleet& servers = fleet();
  const Editor::View view = editor_.save(version, body, true);
  try {
    servers.publish(view.text, reach == "everywhere", stop);
  } catch (const StoreDown& error) {
    throw StoreDown(std::string("this node has the rules, but the others may not: ") + error.what());
  }
  return rules_report(view);
}

}  // namespace weir::server::admin
