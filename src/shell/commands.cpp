#include "shell/commands.hpp"

#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "server/failure.hpp"
#include "server/token.hpp"
#include "shell/child.hpp"
#include "shell/lease_keeper.hpp"
#include "shell/remote.hpp"
#include "shell/say.hpp"
#include "text/duration_text.hpp"
#include "text/units.hpp"
#include "text/words.hpp"
#include "weir/request.hpp"

namespace weir::shell {
namespace {

using namespace std::chrono_literals;
using detail::quote;
using server::Failure;

std::string subject(const std::string& policy, const Answer& answer) {
  return (answer.limit.empty() ? "" : "limit " + quote(answer.limit) + " of ") + "policy " + quote(policy);
}

std::string refusal(const std::string& policy, const Answer& answer) {
  std::string text = "refused by " + subject(policy, answer) + " (" + answer.reason + ")";
  if (answer.reason == "never") text += "; the limit is smaller than the cost, so no wait can help";
  if (answer.retry_after > 0s) text += "; try again in " + detail::rough_text(answer.retry_after);
  return text;
}

/// A request on its way to a grant. It peeks first, which shows that the server is alive before a silent wait, and
/// tells what that wait and the lease will be.
class Application {
 public:
  Application(const Remote& remote, const Arguments& arguments)
      : remote_(&remote),
        policy_(arguments.policy),
        query_(request_of(arguments)),
        forecast_(remote.call("peek", policy_, query_)) {}

  [[nodiscard]] bool gets_ticket() const { return forecast_.lease > 0s; }
  Query& query() { return query_; }

  /// Throws Failure if it is refused.
  Answer await_grant(Duration wait) {
    if (isatty(STDERR_FILENO) == 1) announce(wait);
    // With no `wait`, the server sits out a leaky bucket's queue however long it is.
    const Duration longest = wait == 0s && forecast_.delay ? bounds::max_refill : wait;
    if (wait > 0s) query_.add("wait", std::to_string(wait.count()) + "us");
    Answer answer =
        remote_->call("acquire", policy_, query_, {net::Steady::now() + longest + Remote::usual_patience});
    if (!answer.yes) throw Failure(EX_TEMPFAIL, refusal(policy_, answer));
    return answer;
  }

 private:
  void announce(Duration wait) const {
    const Duration expected = forecast_.yes ? forecast_.delay.value_or(0s) : forecast_.retry_after;
    if (forecast_.reason == "busy" && wait > 0s) {
      say("waiting for a slot in " + subject(policy_, forecast_));
    } else if (expected > 0s && (expected <= wait || (forecast_.yes && wait == 0s))) {
      say("waiting about " + detail::rough_text(expected) + " for " + subject(policy_, forecast_));
    }
  }

  const Remote* remote_;
  std::string policy_;
  Query query_;
  Answer forecast_;
};

Duration wait_of(const Arguments& arguments, Duration usual) {
  if (arguments.wait.empty()) return usual;
  const Duration wait = detail::parse_duration(arguments.wait);
  if (wait > bounds::max_period) throw BadRequest("--wait is at most 366 days");
  return wait;
}

int act_on_ticket(std::string_view operation, const Arguments& arguments, Query query) {
  // What `weir acquire` prints when there is nothing to finish, so a script need not know which policies have
  // slots.
  if (arguments.ticket.empty()) return EX_OK;
  if (remote_of(arguments).call(operation, {}, query.add("ticket", arguments.ticket)).yes) return EX_OK;
  throw Failure(EXIT_FAILURE, "the ticket is unknown, or has already ended");
}

}  // namespace

Remote remote_of(const Arguments& arguments) {
  std::string token;
  try {
    if (!arguments.token_file.empty()) token = server::Token(arguments.token_file).secret();
  } catch (const Failure& failure) {
    throw BadRequest(failure.what());
  }
  return Remote({server_url(arguments.server), token, arguments.ca_file});
}

Query request_of(const Arguments& arguments) {
  Query query;
  for (const std::string_view pair : arguments.attributes) {
    std::string_view value = pair;
    const std::string_view name = detail::take_until(value, '=');
    if (name.empty() || name == pair) throw BadRequest(quote(pair) + " is not an attribute such as user=42");
    if (is_request_word(name) || name.starts_with("costs.")) {
      throw BadRequest(quote(name) + " cannot name an attribute; see --help for the flags");
    }
    query.add(name, value);
  }
  return query.add_given("cost", arguments.cost)
      .add_given("priority", arguments.priority)
      .add_given("hold", arguments.hold);
}

int acquire(const Arguments& arguments) {
  const Duration wait = wait_of(arguments, 0s);
  const Remote remote = remote_of(arguments);
  Application application(remote, arguments);
  application.query().add_given("id", arguments.id);
  const Answer grant = application.await_grant(wait);
  if (grant.ticket.empty() || std::cout << grant.ticket << '\n' << std::flush) return EX_OK;
  LeaseKeeper(remote, grant, true).release(Query().add("outcome", "ignored").add("cost", "0"));
  throw Failure(EX_IOERR, "cannot print the ticket, so it was given back");
}

int run(const Arguments& arguments) {
  if (arguments.command.empty()) throw BadRequest("the command goes after --, as in: weir run POLICY -- COMMAND");
  const Duration wait = wait_of(arguments, bounds::max_period);
  const Remote remote = remote_of(arguments);
  Application application(remote, arguments);
  const bool leased = application.gets_ticket();
  if (!leased) application.query().add("hold", "1min");  // without a ticket there could be no refund
  LeaseKeeper keeper(remote, application.await_grant(wait), leased);

  std::optional<Child> child;
  try {
    child.emplace(arguments.command);
  } catch (const Failure&) {
    keeper.release(Query().add("outcome", "ignored").add("cost", "0"));
    throw;
  }
  keeper.start();
  const int status = child->wait();
  keeper.release(Query().add("outcome", status == 0 ? "ok" : "failed"));
  return end_likewise(status);
}

int release(const Arguments& arguments) {
  return act_on_ticket("release", arguments,
                       Query()
                           .add_given("outcome", arguments.outcome)
                           .add_given("latency", arguments.latency)
                           .add_given("cost", arguments.cost));
}

int renew(const Arguments& arguments) { return act_on_ticket("renew", arguments, {}); }

}  // namespace weir::shell
