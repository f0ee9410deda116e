#include "server/alerts/webhook.hpp"

#include <utility>

#include "net/http_client.hpp"
#include "server/log.hpp"

namespace weir::server::alerts {
namespace {

using std::chrono::seconds;

constexpr seconds time_to_answer{10};
constexpr seconds first_pause{1};
constexpr seconds last_pause{32};

/// A cause may name the host, which is a part of the secret.
std::string without_host(std::string cause, const std::string& host) {
  const std::size_t place = cause.find(' ' + host + ';');
  return place == std::string::npos ? cause : cause.replace(place + 1, host.size(), "the URL's host");
}

}  // namespace

Webhook::Webhook() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

Webhook::~Webhook() {
  thread_.request_stop();
  interrupt_.ring();
  thread_.join();
  if (queue_.empty()) return;
  log::write({"webhook_unsent", log::Level::warning}, "some alerts never reached the webhook",
             {{"alerts", queue_.size()}});
}

void Webhook::aim(std::optional<rules::Alerts::Webhook> receiver) {
  const std::lock_guard lock(mutex_);
  receiver_ = std::move(receiver);
  if (!receiver_) queue_.clear();
}

void Webhook::post(std::string json) {
  const std::lock_guard lock(mutex_);
  if (!receiver_) return;
  if (queue_.size() >= most_queued) {
    queue_.pop_front();
    lose("too many are waiting");
  }
  queue_.push_back(std::move(json));
  changed_.notify_one();
}

void Webhook::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    std::string json = std::move(queue_.front());
    queue_.pop_front();
    try {
      deliver(json, lock);
    } catch (const net::Interrupted&) {
      lock.lock();
      return queue_.push_front(std::move(json));
    }
  }
}

/// Throws Interrupted, with the lock released.
void Webhook::deliver(const std::string& json, std::unique_lock<std::mutex>& lock) {
  for (seconds pause = first_pause; receiver_; pause *= 2) {
    const rules::Alerts::Webhook receiver = *receiver_;
    lock.unlock();
    const std::optional<Miss> miss = try_once(receiver, json);
    const bool again = miss && miss->worth_retrying && pause <= last_pause;
    if (again) {
      log::write(log::rare("webhook_retry", log::Level::warning), "the webhook failed, and will be tried again",
                 {{"cause", miss->cause}});
      if (interrupt_.wait(net::Steady::now() + pause)) throw net::Interrupted();
    }
    lock.lock();
    if (!miss) ++delivered_;
    if (miss && !again) lose(miss->cause);
    if (!again) return;
  }
}

std::optional<Webhook::Miss> Webhook::try_once(const rules::Alerts::Webhook& receiver,
                                               const std::string& json) const {
  const detail::WebUrl& url = receiver.url;
  try {
    const net::HttpClient client({url.tls, {url.host, url.port}, {}}, receiver.token, receiver.ca_file);
    const std::string target = url.target.starts_with('/') ? url.target : '/' + url.target;
    const unsigned status =
        client.post(target, {net::Steady::now() + time_to_answer, &interrupt_}, {"application/json", json}).status;
    if (status / 100 == 2) return std::nullopt;
    return Miss{"it answered " + std::to_string(status), status >= 500 || status == 408 || status == 429};
  } catch (const std::runtime_error& error) {
    return Miss{without_host(error.what(), url.host), true};
  }
}

void Webhook::lose(std::string_view cause) {
  ++lost_;
  log::write(log::rare("webhook_lost", log::Level::error), "an alert did not reach the webhook",
             {{"cause", cause}});
}

}  // namespace weir::server::alerts
