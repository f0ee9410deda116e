#include "envoy/protobuf.hpp"

#include <rls.pb.h>

#include <memory>

#include "weir/error.hpp"

namespace weir::envoy {
namespace {

constexpr int code_ok = 1;
constexpr int code_over_limit = 2;
constexpr std::size_t ordinary_request_bytes = 2048;

/// Messages keep their parts when cleared, so reusing them saves most allocations.
struct Scratch {
  std::unique_ptr<pb::RateLimitRequest> request;
  bool worth_keeping = false;  ///< a huge or a refused request is not
  Query query;
  pb::RateLimitResponse response;
};

Scratch& thread_scratch() {
  thread_local Scratch scratch;
  return scratch;
}

void parse(google::protobuf::MessageLite& into, std::string_view message, const char* type) {
  check_message_size(message.size());
  if (!into.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
    throw BadRequest(std::string("the message is not a valid ") + type);
  }
}

void view(const pb::RateLimitDescriptor& from, Descriptor& to) {
  check_entry_count(from.entries_size());
  to.entries.clear();
  for (const auto& entry : from.entries()) to.entries.push_back({entry.key(), entry.value()});
  to.limit.reset();
  if (from.has_limit()) to.limit = Rate{from.limit().requests_per_unit(), unit_numbered(from.limit().unit())};
  to.hits = from.has_hits_addend() ? std::optional(from.hits_addend().value()) : std::nullopt;
  to.negative = from.is_negative_hits();
}

void fill(pb::Value& value, const Metadata& metadata);

void add_field(pb::Struct& map, std::string_view key, const Metadata& metadata) {
  pb::Struct::Field& field = *map.add_fields();
  field.set_key(std::string(key));
  fill(*field.mutable_value(), metadata);
}

void fill(pb::Value& value, const Metadata& metadata) {
  switch (metadata.kind) {
    case Metadata::Kind::null:
      return value.set_null_value(0);
    case Metadata::Kind::number:
      return value.set_number_value(metadata.number);
    case Metadata::Kind::text:
      return value.set_string_value(metadata.text);
    case Metadata::Kind::truth:
      return value.set_bool_value(metadata.number != 0);
    case Metadata::Kind::map: {
      pb::Struct& map = *value.mutable_struct_value();
      for (const Metadata& child : metadata.children) add_field(map, child.key, child);
      return;
    }
    case Metadata::Kind::list: {
      pb::ListValue& list = *value.mutable_list_value();
      for (const Metadata& child : metadata.children) fill(*list.add_values(), child);
      return;
    }
  }
}

/// Sets every field, since clearing the message would free its parts.
void fill(pb::RateLimitResponse::DescriptorStatus& to, const Status& status) {
  to.set_code(status.over ? code_over_limit : code_ok);
  to.set_limit_remaining(status.remaining);
  if (!status.limit) {
    to.clear_current_limit();
    to.clear_duration_until_reset();
    return;
  }
  pb::RateLimitResponse::RateLimit& limit = *to.mutable_current_limit();
  limit.set_requests_per_unit(status.limit->count);
  limit.set_unit(static_cast<int>(status.limit->unit));
  if (limit.name() != status.name) limit.set_name(status.name);
  to.mutable_duration_until_reset()->set_seconds(status.reset.count());
}

}  // namespace

const Query& read_query(std::string_view message) {
  Scratch& scratch = thread_scratch();
  if (!std::exchange(scratch.worth_keeping, false)) scratch.request = std::make_unique<pb::RateLimitRequest>();
  pb::RateLimitRequest& request = *scratch.request;
  parse(request, message, "RateLimitRequest");
  check_descriptor_count(request.descriptors_size());

  Query& query = scratch.query;
  query.domain = request.domain();
  query.hits = request.hits_addend();
  query.descriptors.resize(request.descriptors_size());
  for (int i = 0; i < request.descriptors_size(); ++i) view(request.descriptors(i), query.descriptors[i]);
  scratch.worth_keeping = message.size() <= ordinary_request_bytes;
  return query;
}

void append_answer(std::string& out, const Answer& answer) {
  pb::RateLimitResponse& response = thread_scratch().response;
  response.set_overall_code(answer.over ? code_over_limit : code_ok);

  const int count = static_cast<int>(answer.statuses.size());
  while (response.statuses_size() > count) response.mutable_statuses()->RemoveLast();
  while (response.statuses_size() < count) response.add_statuses();
  for (int i = 0; i < count; ++i) fill(*response.mutable_statuses(i), answer.statuses[i]);

  response.clear_response_headers_to_add();
  if (answer.retry_after.count() > 0) {
    pb::HeaderValue& header = *response.add_response_headers_to_add();
    header.mutable_key()->assign(retry_header);
    header.set_value(std::to_string(answer.retry_after.count()));
  }
  response.clear_dynamic_metadata();
  if (!answer.metadata.children.empty())
    add_field(*response.mutable_dynamic_metadata(), metadata_key, answer.metadata);
  response.AppendToString(&out);
}

std::string read_health_check(std::string_view message) {
  pb::HealthCheckRequest request;
  parse(request, message, "HealthCheckRequest");
  return request.service();
}

void append_health(std::string& out, Health health) {
  pb::HealthCheckResponse response;
  response.set_status(static_cast<int>(health));
  response.AppendToString(&out);
}

void append_health_list(std::string& out, std::span<const std::string_view> services, Health health) {
  pb::HealthListResponse response;
  for (const std::string_view name : services) {
    pb::HealthListResponse::Service& service = *response.add_statuses();
    service.set_name(std::string(name));
    service.mutable_health()->set_status(static_cast<int>(health));
  }
  response.AppendToString(&out);
}

}  // namespace weir::envoy
