#include <algorithm>
#include <array>
#include <utility>

#include "envoy/config.hpp"
#include "envoy/scalars.hpp"
#include "rules/field.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/bounds.hpp"

namespace weir::envoy {
namespace {

using namespace std::string_view_literals;
using detail::quote;
using rules::Field;
using rules::Value;
using rules::Words;

constexpr std::array root_keys{"domain"sv, "descriptors"sv, "name"sv};  // Envoy Gateway writes a name
constexpr std::array descriptor_keys{"key"sv,         "value"sv,          "rate_limit"sv,      "descriptors"sv,
                                     "shadow_mode"sv, "quota_mode"sv,     "detailed_metric"sv, "value_to_metric"sv,
                                     "metadata"sv,    "share_threshold"sv};
constexpr std::array limit_keys{"unit"sv, "requests_per_unit"sv, "unlimited"sv, "name"sv, "replaces"sv};
constexpr std::array replaces_keys{"name"sv};
constexpr std::array units{"second"sv, "minute"sv, "hour"sv, "day"sv, "month"sv, "year"sv, "week"sv};

bool among(std::string_view word, Words words) { return std::ranges::find(words, word) != words.end(); }

/// A null is as good as absent.
std::optional<Field> given(const Field& map, std::string_view key) {
  const std::optional<Field> field = map.find(key);
  return field && !field->is(Value::Kind::null) ? field : std::nullopt;
}

std::string text_of(const Field& map, std::string_view key) {
  const auto field = given(map, key);
  if (!field) return {};
  if (field->value().bare && yaml_fraction(field->text())) {
    field->fail(field->key() + ": YAML takes " + field->text() + " for a number with a fraction; put it in quotes");
  }
  return field->text();
}

std::string required_text(const Field& map, std::string_view key, const std::string& owner) {
  std::string text = text_of(map, key);
  if (text.empty()) map.find(key).value_or(map).fail(owner + " needs a " + quote(key) + " that is not empty");
  return text;
}

bool flag(const Field& map, std::string_view key) {
  const auto field = given(map, key);
  if (!field) return false;
  const std::optional<bool> truth = yaml_truth(field->text());
  if (!truth) field->fail(field->key() + " is true or false, not " + quote(field->text()));
  return *truth;
}

std::vector<Field> maps_in(const Field& map, std::string_view key) {
  const auto list = given(map, key);
  if (!list) return {};
  if (!list->is(Value::Kind::list)) list->fail(quote(key) + " takes a list; start each item with a dash");
  std::vector<Field> items = list->items();
  for (const Field& item : items) {
    if (!item.is(Value::Kind::map)) item.fail("each item of " + quote(key) + " must be a map of key: value");
  }
  return items;
}

Rate read_rate(const Field& limit) {
  const auto unit = given(limit, "unit");
  if (!unit) limit.fail("\"rate_limit\" needs a \"unit\", or \"unlimited: true\"");
  Rate rate{.unit = unit_numbered(static_cast<std::int64_t>(unit->choice(units)) + 1)};
  if (const auto count = given(limit, "requests_per_unit")) {
    const std::int64_t number = yaml_integer(count->text()).value_or(-1);
    if (!std::in_range<std::uint32_t>(number)) {
      count->fail("requests_per_unit is a whole number from 0 to 4294967295, not " + quote(count->text()));
    }
    rate.count = static_cast<std::uint32_t>(number);
  }
  return rate;
}

Metadata read_scalar(const Value& value) {
  using enum Metadata::Kind;
  if (value.bare) {
    if (const auto yes = yaml_truth(value.text)) return {.kind = truth, .number = *yes ? 1.0 : 0.0};
    if (const auto whole = yaml_integer(value.text)) return {.kind = number, .number = static_cast<double>(*whole)};
    if (const auto fraction = yaml_fraction(value.text)) return {.kind = number, .number = *fraction};
  }
  return {.kind = text, .text = value.text};
}

Metadata read_metadata(const Value& value) {
  if (value.kind == Value::Kind::null) return {.kind = Metadata::Kind::null};
  if (value.kind == Value::Kind::text) return read_scalar(value);
  Metadata whole{.kind = value.kind == Value::Kind::map ? Metadata::Kind::map : Metadata::Kind::list};
  for (const auto& [key, child] : value.children) {
    whole.children.push_back(read_metadata(*child));
    if (key != nullptr) whole.children.back().key = key->text;
  }
  return whole;
}

std::string as_label(std::string_view text) {
  std::size_t kept = std::min(text.size(), bounds::max_name);
  while (kept > 0 && kept < text.size() && detail::continues_character(text[kept])) --kept;
  return std::string(text.substr(0, kept));
}

class Reader {
 public:
  Reader(Config& config, std::string_view file) : config_(&config), file_(file) {}

  void read_domain(const Field& root) {
    check_keys(root, root_keys);
    const std::string name = required_text(root, "domain", "the file");
    const Field field = *root.find("domain");
    const auto [domain, fresh] = config_->domains.try_emplace(name);
    if (!fresh) field.fail("domain " + quote(name) + " is also at " + domain->second.origin);
    domain->second.origin = place(field);
    read_children(root, domain->second, {});
  }

 private:
  [[nodiscard]] std::string place(const Field& field) const { return rules::place(file_, field.line()); }

  void warn(const Field& field, const std::string& text) {
    constexpr std::size_t most_warnings = 100;
    if (config_->warnings.size() < most_warnings) config_->warnings.push_back(place(field) + ": " + text);
  }

  /// The original has one list of keys for all depths, so files in use may well have one in the wrong place.
  void check_keys(const Field& map, Words expected) {
    for (const Field& entry : map.entries()) {
      const std::string key = entry.key();
      if (among(key, expected)) continue;
      if (!among(key, root_keys) && !among(key, descriptor_keys) && !among(key, limit_keys)) {
        entry.fail("unknown key " + quote(key) + detail::did_you_mean(key, expected));
      }
      warn(entry, quote(key) + " has no effect here; check its indentation");
    }
  }

  void read_children(const Field& map, Node& parent, const std::string& path) {
    for (const Field& item : maps_in(map, "descriptors")) read_node(item, parent, path);
    parent.index_wildcards();
  }

  void read_node(const Field& item, Node& parent, const std::string& parent_path) {
    check_keys(item, descriptor_keys);
    const std::string key = required_text(item, "key", "a descriptor");
    const std::string value = text_of(item, "value");
    const std::string text = value.empty() ? key : key + '_' + value;
    std::unique_ptr<Node>& node = parent.children[text];
    if (node) item.fail("descriptor " + quote(text) + " is also at " + node->origin);
    node = std::make_unique<Node>();
    node->text = text;
    node->origin = place(item);

    const bool wild = value.find('*') != std::string::npos;
    if (wild) parent.wildcards.push_back(node.get());
    node->shares_count = flag(item, "share_threshold");
    if (node->shares_count && !wild) item.find("share_threshold")->fail("share_threshold needs a value with a *");
    for (const auto unused : {"detailed_metric"sv, "value_to_metric"sv}) flag(item, unused);

    const std::string path = as_label(parent_path.empty() ? text : parent_path + '.' + text);
    Rule rule;
    rule.shadow = flag(item, "shadow_mode");
    rule.quota = flag(item, "quota_mode");
    if (const auto metadata = given(item, "metadata"); metadata && !metadata->entries().empty()) {
      rule.metadata = std::make_shared<Metadata>(read_metadata(metadata->value()));
    }
    if (const auto limit = given(item, "rate_limit")) {
      read_limit(*limit, rule);
      rule.label = rule.name.empty() ? path : as_label(rule.name);
      node->rule = std::move(rule);
      ++config_->rules;
    }
    read_children(item, *node, path);
  }

  void read_limit(const Field& limit, Rule& rule) {
    check_keys(limit, limit_keys);
    rule.name = text_of(limit, "name");
    rule.unlimited = flag(limit, "unlimited");
    if (!rule.unlimited) {
      rule.rate = read_rate(limit);
      if (!given(limit, "requests_per_unit")) warn(limit, "with no requests_per_unit, this refuses every request");
    } else if (const std::string unit = text_of(limit, "unit");
               std::ranges::any_of(units, [&](auto valid) { return detail::same_word(unit, valid); })) {
      limit.find("unit")->fail("an unlimited rate_limit takes no unit");
    }
    for (const Field& item : maps_in(limit, "replaces")) {
      check_keys(item, replaces_keys);
      rule.replaces.push_back(required_text(item, "name", "each item of \"replaces\""));
      if (rule.replaces.back() == rule.name) item.fail("rate_limit " + quote(rule.name) + " replaces itself");
    }
  }

  Config* config_;
  std::string_view file_;
};

void read_file(const ConfigFile& file, Config& config) {
  const rules::Document document(file.text, rules::Dialect::foreign);
  const std::size_t before = config.domains.size();
  Reader reader(config, file.name);
  for (const Value* root : document.roots()) {
    if (root->kind != Value::Kind::null) reader.read_domain({"the file", root->line, *root});
  }
  if (config.domains.size() == before) throw rules::Fault(1, "the file is empty; it needs a \"domain\"");
}

}  // namespace

Config parse_config(std::span<const ConfigFile> files) {
  Config config;
  for (const ConfigFile& file : files) {
    try {
      read_file(file, config);
    } catch (const rules::Fault& fault) {
      throw InvalidRule(rules::place(file.name, fault.line()) + ": " + fault.what());
    }
  }
  return config;
}

}  // namespace weir::envoy
