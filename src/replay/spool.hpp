#pragma once

#include <cstdio>
#include <memory>

#include "replay/event.hpp"
#include "replay/time_order.hpp"

namespace weir::replay {

/// Keeps events for a second reading, in a nameless file of the temporary folder. Throws std::system_error.
class Spool {
 public:
  Spool();

  void add(const Event& event);
  /// Once, after the last add().
  void play(const TimeOrder::Sink& sink);

 private:
  void write_block();

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  PackedEvents block_;
};

}  // namespace weir::replay
