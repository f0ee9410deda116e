#pragma once

#include <string>
#include <thread>

#include "shell/remote.hpp"

namespace weir::shell {

/// Renews a ticket from a thread of its own, until it is released.
class LeaseKeeper {
 public:
  /// `minds_loss` if the ticket holds slots, whose loss the user should hear of.
  LeaseKeeper(const Remote& remote, const Answer& grant, bool minds_loss);
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  ~LeaseKeeper() { stop(); }

  void start();
  /// It does not throw if the server is away, since the lease then ends by itself.
  void release(Query settlement);

 private:
  void keep_renewing();
  void stop();
  void report_loss();

  const Remote* remote_;
  std::string ticket_;
  Duration lease_;
  bool minds_loss_;
  net::Bell stopping_;
  std::thread thread_;
};

}  // namespace weir::shell
