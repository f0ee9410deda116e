// One limit, one limit for each key, and a guarded function.

#include <iostream>
#include <string>
#include <weir/weir.hpp>

using namespace std::chrono_literals;

int main() {
  weir::Limiter sms{weir::token_bucket(5, 1h)};
  int sent = 0;
  for (int message = 0; message < 8; ++message) {
    if (sms.try_acquire()) ++sent;
  }
  std::cout << "sent " << sent << " of 8\n";

  weir::KeyedLimiter logins{weir::sliding_window(1, 1min)};
  logins.try_acquire("user:42");
  if (const auto decision = logins.try_acquire("user:42"); !decision) {
    const auto wait = std::chrono::ceil<std::chrono::minutes>(decision.retry_after());
    std::cout << "user:42 may retry in " << wait.count() << " min\n";
  }

  // Each customer gets two reports an hour, one at a time.
  const auto build = [](int customer) { return "report for " + std::to_string(customer); };
  const auto report = weir::guard(build, weir::token_bucket(2, 1h), weir::concurrency(1))
                          .key([](int customer) { return customer; })
                          .fallback([](const weir::Decision& refusal) {
                            return "refused: " + std::string(to_string(refusal.reason()));
                          });
  for (const int customer : {7, 7, 7, 8}) std::cout << report(customer) << '\n';
}
