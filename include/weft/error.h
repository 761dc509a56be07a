#pragma once

#include <stdexcept>

namespace weft {

/// Base of everything Weft throws. The message names the operation, the value and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, axis or argument that the operation cannot take.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An axis that the array does not have.
class AxisError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// A host integer that the element type cannot hold.
class OverflowError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An element type that the operation or the device cannot take.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An index outside its axis. One that only the device can see is raised when the result is read.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// The device has too little memory. It stays usable, and the inputs stay whole, but for
/// one that was being updated in place: reading that raises.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A device that is unknown, cannot be opened, refuses a kernel or was lost.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A file or download that is missing, damaged or of a kind that Weft does not read.
class IoError : public Error {
 public:
  using Error::Error;
};

/// A wait ran out of time. The work may go on, and the device stays usable.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

/// A callback asked for the work to stop.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace weft
