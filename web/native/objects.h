#pragma once

// What the bridge needs to know of the objects that values hold.

#include <string>
#include <typeinfo>

#include "native/bridge.h"

namespace weft::web {

/// The contents of a typed array.
struct Elements {
  std::string bytes;  ///< Compiled for size, a vector would fill itself a byte at a time.
  DType dtype;
};

/// Null unless `value` is an object of this type.
const std::shared_ptr<void>* find_object(const Value& value, const std::type_info& type);

template <class T>
const T* object_if(const Value& value) {
  const std::shared_ptr<void>* object = find_object(value, typeid(T));
  return object == nullptr ? nullptr : static_cast<const T*>(object->get());
}

}  // namespace weft::web
