#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <vector>

#include "server/http/answers.hpp"
#include "server/http/job.hpp"
#include "server/session.hpp"
#include "weir/engine.hpp"

namespace weir::server::http {

/// The acquires of one /v1/batch. All go to the store together, and their answers are written in order.
class BatchJob final : public Job {
 public:
  /// `size` is how many items are to come.
  BatchJob(Link& link, UnsentTickets& unsent, Engine& engine, std::size_t size);

  void add(const Request& request);
  /// Call it after the last add().
  void collect();

  [[nodiscard]] Stage stage() const override { return next_ == items_.size() ? Stage::done : Stage::asking; }
  Response answer() override;

 private:
  struct Item {
    Later<Permit> permit;
    std::exception_ptr error;
    bool has_id = false;
  };

  void write_item(Permit& permit, bool has_id);
  std::string& begin_item();

  Link* link_;
  UnsentTickets* unsent_;
  Engine* engine_;
  UnsentTickets tickets_;  ///< those in body_
  std::string body_ = "[";
  std::vector<Item> items_;  ///< from the first that was not answered at once
  std::size_t next_ = 0;
};

}  // namespace weir::server::http
