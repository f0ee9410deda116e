#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "redis/client/router.hpp"

namespace weir::redis::transport {

/// Keeps a subscription at one of the router's primaries, on a thread and a connection of its own.
class Subscriber {
 public:
  Subscriber(const Dialer& dialer, const Router& router, Journal& journal, std::string channel,
             std::function<void(std::string_view)> heard);
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber();

 private:
  void run();
  void stay_subscribed(const Address& address);
  void take(const Reply& reply);

  const Dialer& dialer_;
  const Router& router_;
  Journal& journal_;
  const std::string channel_;
  const std::function<void(std::string_view)> heard_;
  bool confirmed_ = false;
  bool forbidden_ = false;
  Bell stop_;
  std::thread thread_;
};

}  // namespace weir::redis::transport
