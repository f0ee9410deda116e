#pragma once

#include <cstdint>
#include <utility>

#include "weir/decision.hpp"
#include "weir/request.hpp"

namespace weir {

class Permit;

namespace detail {

/// What a permit holds, in the terms of whoever issued it.
struct Holding {
  std::uint64_t low = 0;
  std::uint32_t high = 0;
  void* record = nullptr;
};

class Issuer {
 public:
  /// With no settlement it does not throw.
  virtual void take_back(Holding holding, const Settlement* settlement) = 0;

 protected:
  ~Issuer() = default;
  void issue(Permit& permit, Holding holding);
};

}  // namespace detail

/// A decision that owns its concurrency slots and frees them when it is destroyed, however long that takes.
/// It must not outlive the limiter or engine that issued it.
class Permit : public Decision {
 public:
  Permit() = default;
  explicit Permit(const detail::Ruling& ruling) : Decision(ruling) {}
  Permit(Permit&& other) noexcept
      : Decision(other), issuer_(std::exchange(other.issuer_, nullptr)), holding_(other.holding_) {}
  Permit& operator=(Permit&& other) noexcept {
    if (this != &other) {
      release();
      ruling_ = other.ruling_;
      issuer_ = std::exchange(other.issuer_, nullptr);
      holding_ = other.holding_;
    }
    return *this;
  }
  ~Permit() { release(); }

  /// Frees the slots now. A second call does nothing.
  void release() noexcept {
    if (issuer_ != nullptr) std::exchange(issuer_, nullptr)->take_back(holding_, nullptr);
  }

  /// Releases, and replaces the estimated cost by the real one. The request must have set `hold` or taken
  /// a slot. False, and nothing changes, if the permit holds nothing.
  bool settle(const Settlement& settlement) {
    if (issuer_ == nullptr) return false;
    issuer_->take_back(holding_, &settlement);
    issuer_ = nullptr;
    return true;
  }

  /// Releases a permit whose work never began, with what refund it can give.
  void cancel() { settle({.outcome = Outcome::ignored, .unused = true}); }

  /// For a permit from Engine::reserve or async_decide: from here on, only its ticket or its lease ends it.
  Decision detach() {
    if (ticket()) issuer_ = nullptr;
    return Decision(ruling_);
  }

 private:
  friend class detail::Issuer;
  detail::Issuer* issuer_ = nullptr;
  detail::Holding holding_;
};

inline void detail::Issuer::issue(Permit& permit, Holding holding) {
  permit.issuer_ = this;
  permit.holding_ = holding;
}

}  // namespace weir
