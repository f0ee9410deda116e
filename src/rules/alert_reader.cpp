#include "rules/alert_reader.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "rules/alerts.hpp"
#include "text/units.hpp"
#include "text/words.hpp"

namespace weir::rules {
namespace {

using namespace std::string_view_literals;

/// Nothing if the value is not one of the words for on and off.
std::optional<bool> as_switch(const Field& field) {
  if (!field.is(Value::Kind::text)) return std::nullopt;
  const auto is_it = [&](std::string_view word) { return detail::same_word(field.text(), word); };
  if (is_it("on") || is_it("true")) return true;
  if (is_it("off") || is_it("false")) return false;
  return std::nullopt;
}

bool read_switch(const Field& field) {
  const std::optional<bool> on = as_switch(field);
  if (!on) field.fail(detail::quote(field.key()) + " takes on or off");
  return *on;
}

Portion read_threshold(const Field& field) {
  const Portion above = field.parse(detail::parse_percent);
  if (above >= percent(100)) field.fail(field.key() + ": nothing is above 100%; to have no alert, write off");
  return above;
}

Duration read_alert_time(const Field& field, Duration least = {}) {
  const Duration length = field.parse(detail::parse_duration);
  if (length < least || length > std::chrono::days{1}) {
    field.fail(field.key() + " must be from " + (least == Duration{} ? "0" : "1s") + " to 1d");
  }
  return length;
}

/// An alert is a switch, or its threshold if it has one, or a map that may also have `more_keys`.
void read_trigger(const Field& field, Alerts::Trigger& trigger, Portion* above = nullptr, Words more_keys = {}) {
  if (field.is(Value::Kind::text)) {
    if (above != nullptr && !as_switch(field)) {
      *above = read_threshold(field);
    } else {
      trigger.on = read_switch(field);
    }
    return;
  }
  std::vector keys{"for"sv, "clear_after"sv};
  if (above != nullptr) keys.push_back("above"sv);
  keys.insert(keys.end(), more_keys.begin(), more_keys.end());
  field.allow_keys(keys);
  if (const auto after = field.find("for")) trigger.after = read_alert_time(*after);
  if (const auto quiet = field.find("clear_after")) trigger.clear_after = read_alert_time(*quiet);
  if (const auto share = field.find("above"); share && above != nullptr) *above = read_threshold(*share);
}

void read_policy_thresholds(const Field& field, const std::vector<Policy>& policies, Alerts::Refusals& refusals) {
  std::vector<std::string_view> names{"CL.THROTTLE"};
  for (const Policy& policy : policies) names.emplace_back(policy.name);
  std::ranges::sort(names);
  const auto read = [&](const Field& entry) {
    const std::optional<bool> on = as_switch(entry);
    if (on == false) return std::optional<Portion>();
    return std::optional(on ? refusals.above : read_threshold(entry));
  };
  for (const Field& entry : field.entries()) {
    if (field.key() == "policies" && !std::ranges::binary_search(names, std::string_view(entry.key()))) {
      entry.fail("unknown policy " + detail::quote(entry.key()) + detail::did_you_mean(entry.key(), names));
    }
    refusals.policies[entry.key()] = read(entry);
  }
}

void read_refusals(const Field& field, const std::vector<Policy>& policies, Alerts::Refusals& refusals) {
  read_trigger(field, refusals.trigger, &refusals.above,
               std::array{"min_requests"sv, "window"sv, "policies"sv, "domains"sv});
  if (!field.is(Value::Kind::map)) return;
  if (const auto least = field.find("min_requests")) refusals.min_requests = least->parse(detail::parse_count);
  if (const auto window = field.find("window")) refusals.window = read_alert_time(*window, std::chrono::seconds{1});
  // Envoy's domains are in other files, so their names cannot be checked.
  for (const std::string_view key : {"domains"sv, "policies"sv}) {
    if (const auto own = field.find(key)) read_policy_thresholds(*own, policies, refusals);
  }
}

// No message about the webhook quotes a value or a key: between braces, a comma makes the rest of a URL a key.

void allow_keys_quietly(const Field& field, Words keys) {
  for (const Field& entry : field.entries()) {
    if (entry.is(Value::Kind::null) && std::ranges::count(keys, entry.key()) == 0) {
      entry.fail("an unknown key with no value is in " + detail::quote(field.key()) +
                 "; put a URL that has a comma in quotes");
    }
  }
  field.allow_keys(keys);
}

detail::WebUrl read_webhook_url(const Field& field) {
  const std::optional<detail::WebUrl> url = detail::WebUrl::parse(field.text());
  if (!url || !detail::same_word(std::string_view(field.text()).substr(0, 4), "http")) {
    field.fail("the webhook is not a URL such as https://HOST/PATH, with no space, user or password");
  }
  return *url;
}

std::optional<Alerts::Webhook> read_webhook(const Field& field, const std::filesystem::path& folder) {
  if (as_switch(field) == false) return std::nullopt;
  if (!field.is(Value::Kind::map)) return Alerts::Webhook{read_webhook_url(field)};
  allow_keys_quietly(field, std::array{"url"sv, "token"sv, "ca_file"sv});
  const auto url = field.find("url");
  if (!url) field.fail("the webhook has no \"url\"");
  Alerts::Webhook webhook{read_webhook_url(*url)};
  if (const auto token = field.find("token")) {
    webhook.token = token->text();
    const auto is_odd = [](char letter) { return letter <= ' ' || letter > '~'; };
    if (webhook.token.empty() || std::ranges::any_of(webhook.token, is_odd)) {
      token->fail("the token must be one word of printable ASCII");
    }
  }
  if (const auto authorities = field.find("ca_file")) {
    if (!webhook.url.tls) authorities->fail("the URL is not https, so ca_file would go unused");
    webhook.ca_file = folder / authorities->text();
    if (std::error_code absent; !std::filesystem::is_regular_file(webhook.ca_file, absent)) {
      authorities->fail("ca_file: " + detail::quote(authorities->text()) + " is not a file");
    }
  }
  return webhook;
}

Alerts alerts_in(const Field& field, std::string_view origin, const std::vector<Policy>& policies) {
  Alerts alerts;
  if (field.is(Value::Kind::null)) return alerts;
  if (field.is(Value::Kind::text)) {
    const std::optional<bool> on = as_switch(field);
    if (!on) field.fail("\"alerts\" takes off, or a map such as {webhook: URL}");
    alerts.refusals.trigger.on = alerts.store_down.on = alerts.breaker_open.on = alerts.high_load.trigger.on = *on;
    return alerts;
  }
  allow_keys_quietly(
      field, std::array{"refusals"sv, "store_down"sv, "breaker_open"sv, "high_load"sv, "log"sv, "webhook"sv});
  if (const auto refusals = field.find("refusals")) read_refusals(*refusals, policies, alerts.refusals);
  if (const auto down = field.find("store_down")) read_trigger(*down, alerts.store_down);
  if (const auto open = field.find("breaker_open")) read_trigger(*open, alerts.breaker_open);
  if (const auto load = field.find("high_load"))
    read_trigger(*load, alerts.high_load.trigger, &alerts.high_load.above);
  if (const auto log = field.find("log")) alerts.log = read_switch(*log);
  if (const auto webhook = field.find("webhook")) {
    alerts.webhook = read_webhook(*webhook, std::filesystem::path(origin).parent_path());
  }
  return alerts;
}

}  // namespace

void read_alerts(const Field& file, std::string_view origin, Rules& rules) {
  const auto field = file.find("alerts");
  rules.alerts = std::make_shared<Alerts>(field ? alerts_in(*field, origin, rules.policies) : Alerts{});
}

}  // namespace weir::rules
