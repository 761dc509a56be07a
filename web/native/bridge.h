#pragma once

// Calls between JavaScript and C++. Arguments and results cross as registry values.

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <typeinfo>

#include "weft/registry/value.h"

namespace weft::web {

using registry::NamedValues;
using registry::Value;
using registry::Values;

using NativeFunction = Value (*)(Values& arguments);

/// Offers functions to JavaScript's `native`, by name, from when the module starts.
struct Natives {
  struct Row {
    const char* name;
    NativeFunction function;
  };
  Natives(std::initializer_list<Row> rows);
};

/// Null if none has that name.
NativeFunction find_native(std::string_view name);

/// A read has not arrived, and a browser cannot wait. JavaScript calls again when one does.
struct WouldBlock {};
/// Called in place of waiting for a read. It throws WouldBlock; the conformance build suspends.
void await_read();

Value typed_object(std::shared_ptr<void> object, const std::type_info& type);
/// Raises TypeError unless `value` is an object of this type.
const std::shared_ptr<void>& object_of(const Value& value, const std::type_info& type);

/// An object for JavaScript to hold, as a Handle.
template <class T>
Value handle(std::shared_ptr<T> object) {
  return typed_object(std::move(object), typeid(T));
}
template <class T>
T& unwrap(const Value& value) {
  return *static_cast<T*>(object_of(value, typeid(T)).get());
}
template <class T>
std::shared_ptr<T> unwrap_shared(const Value& value) {
  return std::static_pointer_cast<T>(object_of(value, typeid(T)));
}

const Values& list_of(const Value& value);
const NamedValues& dict_of(const Value& value);
/// What JavaScript passed as a typed array, an ArrayBuffer or a string.
std::span<const std::byte> bytes_of(const Value& value);
/// A copy for JavaScript, as the typed array that holds `dtype`; 16-bit floats as their bits.
Value typed_array(std::span<const std::byte> bytes, DType dtype);

/// The number under which JavaScript keeps an object that it passed in.
uint32_t js_number(const Value& object);
/// The place of an array that JavaScript holds, from its address.
Value& held_at(const Value& address);

/// What the function throws passes through C++, and reaches the JavaScript that called it.
Value call_js(const Value& function, const Values& arguments);

}  // namespace weft::web
