#pragma once

#include <utility>

#include "server/acquirer.hpp"
#include "server/http/answers.hpp"
#include "server/http/job.hpp"

namespace weir::server::http {

class AcquireJob final : public Job {
 public:
  AcquireJob(Link& link, UnsentTickets& unsent, Engine& engine, const Request& request, Duration wait,
             Later<Permit> first_try, DecisionResponder respond)
      : lease_(engine.lease_of(request)),
        may_queue_(wait > Duration::zero()),
        acquirer_(link, unsent, engine, request, wait, std::move(first_try)),
        respond_(respond) {}

  [[nodiscard]] Stage stage() const override { return acquirer_.stage(); }
  Response answer() override {
    const Decision decision = acquirer_.take();
    if (may_queue_ && gives_up_connection(decision)) close_afterwards();
    return respond_(decision, decision.ticket() ? lease_ : Duration{});
  }

 private:
  Duration lease_;
  bool may_queue_;
  Acquirer acquirer_;
  DecisionResponder respond_;
};

}  // namespace weir::server::http
