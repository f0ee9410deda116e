// Putting a request to a shared store, and what the engine does with the answer before the caller sees it.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "engine/engine_core.hpp"
#include "engine/owned_request.hpp"

namespace weir::detail {
namespace {

/// It runs on the store's thread, perhaps after the engine has gone, so it owns what it uses.
struct Epilogue {
  struct Sighting {
    std::shared_ptr<Onlooker> onlooker;
    OwnedRequest request;
    std::uint64_t weight;
  };

  void close(Inquiry& inquiry) const {
    if (!inquiry.error) {
      if (!course.policy->plain) course.complete(ruling_of(inquiry.permit), inquiry.setback.recheck);
      const bool last = manner.counts(inquiry.permit);
      if (last && counting) course.count(inquiry.permit);
      if (last && sighting) sighting->onlooker->show(sighting->request.view(), inquiry.permit, sighting->weight);
    }
    inquiry.keep();
  }

  std::shared_ptr<const PolicySet> edition;
  Course course;
  Manner manner;
  bool counting;
  std::shared_ptr<const Sighting> sighting{};
};

/// Stands for an order with shadow claims, which may have to be put more than once.
class ShadowedInquiry final : public Inquiry {
 public:
  ShadowedInquiry(SharedBackend& store, Order order, const Request& request, Caller caller, Epilogue epilogue)
      : store_(store),
        order_(std::move(order)),
        request_(request),
        caller_(caller),
        epilogue_(std::move(epilogue)) {
    first_ = store.prepare(order_, request, caller);
    places = first_->places;
  }

  void begin() override { put(std::exchange(first_, nullptr)); }

 private:
  void put(const std::shared_ptr<Inquiry>& attempt) {
    attempt->then = [this, self = shared_from_this(), &done = *attempt] { take_answer(done); };
    attempt->begin();
  }

  void take_answer(Inquiry& attempt) {
    error = attempt.error;
    if (!error && epilogue_.course.drop_shadows(order_, attempt.permit.reason(), attempt.objections))
      return put(store_.prepare(order_, request_.view(), caller_));
    order_.witness.reset();
    permit = std::move(attempt.permit);
    setback = attempt.setback;
    first_in_line = attempt.first_in_line;
    // Shadow claims come last, so those that are left keep their positions.
    for (std::size_t index = 0; index < std::min(places.size(), attempt.places.size()); ++index)
      places[index].room = attempt.places[index].room;
    epilogue_.close(*this);
  }

  SharedBackend& store_;
  Order order_;
  OwnedRequest request_;
  Caller caller_;
  Epilogue epilogue_;
  std::shared_ptr<Inquiry> first_;
};

}  // namespace

std::shared_ptr<Inquiry> EngineCore::inquire(const Request& request, Terms terms, Manner manner, Course& course) {
  Order order{.terms = terms};
  Ruling refusal;
  const PolicySet& edition = policies();
  const bool goes_to_store = edition.resolve(request, order, course, refusal);

  manner.counted = manner.counted && terms.action == Action::acquire;
  Epilogue epilogue{edition.shared_from_this(), course, manner, counting_};
  if (const std::uint64_t weight = manner.counted && onlooker_ ? Onlooker::draw() : 0; weight > 0)
    epilogue.sighting =
        std::make_shared<const Epilogue::Sighting>(Epilogue::Sighting{onlooker_, OwnedRequest(request), weight});

  std::shared_ptr<Inquiry> inquiry;
  if (!goes_to_store) {
    inquiry = std::make_shared<Inquiry>();
    ruling_of(inquiry->permit) = refusal;
    epilogue.close(*inquiry);
    return inquiry;
  }
  const Caller caller{manner.blocking, room_.count_ahead_now(order.claims, request.priority, manner.seat)};
  if (order.terms.shadows > 0) {
    inquiry = std::make_shared<ShadowedInquiry>(*shared_, std::move(order), request, caller, std::move(epilogue));
  } else {
    inquiry = shared_->prepare(order, request, caller);
    order.witness.reset();
    inquiry->then = [epilogue = std::move(epilogue), &done = *inquiry] { epilogue.close(done); };
  }
  inquiry->begin();
  return inquiry;
}

}  // namespace weir::detail
