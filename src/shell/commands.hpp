#pragma once

// The commands that ask a server. Each returns its exit code, and throws BadRequest or server::Failure.

#include <string>
#include <vector>

namespace weir::shell {

/// As they were typed. Empty if not given.
struct Arguments {
  std::string server = "http://127.0.0.1:7420";
  std::string token_file;
  std::string ca_file;

  std::string policy;
  std::vector<std::string> attributes;  ///< each is NAME=VALUE
  std::string wait;
  std::string cost;
  std::string priority;
  std::string hold;
  std::string id;
  std::vector<std::string> command;

  std::string ticket;
  std::string outcome;
  std::string latency;
};

class Query;
class Remote;

Remote remote_of(const Arguments& arguments);
Query request_of(const Arguments& arguments);

int acquire(const Arguments& arguments);
int run(const Arguments& arguments);
int release(const Arguments& arguments);
int renew(const Arguments& arguments);

}  // namespace weir::shell
