#pragma once

#include <utility>

#include "server/acquirer.hpp"
#include "server/http/answers.hpp"
#include "server/http/job.hpp"

namespace weir::server::http {

class AcquireJob final : public Job {
 public:
  AcquireJob(Link& link, UnsentTickets& unsent, Engine& engine, const Request& request, Duration wait,
             Later<Permit> first_try)
      : acquirer_(link, unsent, engine, request, wait, std::move(first_try)) {}

  [[nodiscard]] Stage stage() const override { return acquirer_.stage(); }
  Response answer() override { return decision_response(acquirer_.take()); }

 private:
  Acquirer acquirer_;
};

}  // namespace weir::server::http
