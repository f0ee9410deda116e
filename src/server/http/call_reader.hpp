#pragma once

#include <string_view>

#include "server/http/target.hpp"
#include "wire/call.hpp"
#include "wire/json_reader.hpp"

namespace weir::server::http {

/// What a request needs only while it is being handled, so that the connections of a thread can share it.
struct CallReader {
  /// The call lasts until the next is read. `policy` is still encoded. Throws BadRequest.
  const wire::Call& read(wire::Op op, std::string_view policy, const Target& target, std::string_view body) {
    url.begin(target);
    decoder.begin(op, url.decode_path(policy));
    while (const auto parameter = url.next_parameter()) decoder.add_pair(parameter->name, parameter->value);
    if (body.find_first_not_of(" \t\r\n") != std::string_view::npos) decoder.add_body(json.read_object(body));
    return decoder.finish();
  }

  UrlDecoder url;
  wire::JsonReader json;
  wire::Decoder decoder;
};

}  // namespace weir::server::http
