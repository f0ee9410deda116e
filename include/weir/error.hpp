#pragma once

#include <stdexcept>

namespace weir {

/// The base of everything that weir throws. Nothing is charged by a call that throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An algorithm, limit or policy that cannot work as written.
class InvalidRule : public Error {
 public:
  using Error::Error;
};

/// A request that cannot be decided, such as one with a cost of 0 or without a needed attribute.
class BadRequest : public Error {
 public:
  using Error::Error;
};

class UnknownPolicy : public BadRequest {
 public:
  using BadRequest::BadRequest;
};

/// A request past one of the sizes in bounds.hpp.
class TooLarge : public BadRequest {
 public:
  using BadRequest::BadRequest;
};

/// A charge or a pause needs a new key and the store is at its cap.
class StoreFull : public Error {
 public:
  using Error::Error;
};

/// The store cannot be reached, or turns this node away. A call that was on its way may still have taken effect.
class StoreDown : public Error {
 public:
  using Error::Error;
};

/// A snapshot that is cut short or altered.
class DamagedSnapshot : public Error {
 public:
  using Error::Error;
};

/// A snapshot in a format that only a later weir can read.
class NewerSnapshot : public Error {
 public:
  using Error::Error;
};

}  // namespace weir
