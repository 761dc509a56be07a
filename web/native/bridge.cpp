// Values cross on two stacks: JavaScript pushes onto ours with the exported functions, and we push
// onto its own with the imported ones. src/bridge.ts is the other half.

#include "native/bridge.h"

#include <emscripten/em_macros.h>

#include <cstdlib>
#include <iterator>
#include <map>
#include <new>
#include <utility>

#include "native/objects.h"
#include "weft/error.h"

extern "C" {
EM_IMPORT(send_none) void js_send_none();
EM_IMPORT(send_boolean) void js_send_boolean(bool flag);
EM_IMPORT(send_number) void js_send_number(double number);
EM_IMPORT(send_integer) void js_send_integer(int64_t number);
EM_IMPORT(send_text) void js_send_text(const char* text, size_t bytes);
EM_IMPORT(send_dtype) void js_send_dtype(weft::DType dtype);
EM_IMPORT(send_elements) void js_send_elements(const void* data, size_t bytes, weft::DType dtype);
EM_IMPORT(send_array) void js_send_array(weft::registry::Value* held);
EM_IMPORT(send_handle) void js_send_handle(weft::registry::Value* held);
EM_IMPORT(send_object) void js_send_object(uint32_t number);
EM_IMPORT(send_list) void js_send_list(size_t count);
EM_IMPORT(send_dict) void js_send_dict(size_t count);
/// Calls a function with the list that was sent last, and pushes its result. If it throws, pushes
/// the error and gives its kind.
EM_IMPORT(invoke) int js_invoke(uint32_t function);
EM_IMPORT(release) void js_release(uint32_t number);
}

namespace weft::web {
namespace {

/// How a call ended. src/bridge.ts lists the errors in the same order.
enum class Outcome : uint8_t {
  returned,
  would_block,
  js_error,
  error,
  value_error,
  axis_error,
  overflow_error,
  type_error,
  index_error,
  memory_error,
  device_error,
  io_error,
  timeout_error,
  cancelled
};

struct JsObject {
  explicit JsObject(uint32_t its_number) : number(its_number) {}
  JsObject(const JsObject&) = delete;
  JsObject& operator=(const JsObject&) = delete;
  ~JsObject() { js_release(number); }

  uint32_t number;
};

struct JsError {
  Value thrown;
};

Values& incoming() {
  static Values values;
  return values;
}

std::map<std::string_view, NativeFunction>& native_functions() {
  static std::map<std::string_view, NativeFunction> functions;
  return functions;
}

Values take_from(size_t depth) {
  const auto first = incoming().begin() + static_cast<ptrdiff_t>(depth);
  Values taken(std::make_move_iterator(first), std::make_move_iterator(incoming().end()));
  incoming().resize(depth);
  return taken;
}

Values take_last(size_t count) { return take_from(incoming().size() - count); }

void send_text(std::string_view text) { js_send_text(text.data(), text.size()); }
void send(const Value& value);

void send_list(const Values& list) {
  for (const Value& item : list) send(item);
  js_send_list(list.size());
}

void send_dict(const NamedValues& dict) {
  for (const auto& [name, item] : dict) {
    send_text(name);
    send(item);
  }
  js_send_dict(dict.size());
}

void send(const Value& value) {
  if (value.empty()) return js_send_none();
  if (value.get_if<Array>() != nullptr) return js_send_array(new Value(value));
  if (const auto* flag = value.get_if<bool>()) return js_send_boolean(*flag);
  if (const auto* number = value.get_if<int64_t>()) return js_send_integer(*number);
  if (const auto* number = value.get_if<double>()) return js_send_number(*number);
  if (const auto* text = value.get_if<std::string>()) return send_text(*text);
  if (const auto* dtype = value.get_if<DType>()) return js_send_dtype(*dtype);
  if (const auto* device = value.get_if<Device>()) return send_text(device->id());
  if (const auto* list = value.get_if<Values>()) return send_list(*list);
  if (const auto* dict = value.get_if<NamedValues>()) return send_dict(*dict);
  if (const auto* object = object_if<JsObject>(value)) return js_send_object(object->number);
  if (const auto* elements = object_if<Elements>(value)) {
    return js_send_elements(elements->bytes.data(), elements->bytes.size(), elements->dtype);
  }
  js_send_handle(new Value(value));
}

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

Outcome outcome_of(const std::exception& error) {
  if (is<AxisError>(error)) return Outcome::axis_error;
  if (is<OverflowError>(error)) return Outcome::overflow_error;
  if (is<ValueError>(error)) return Outcome::value_error;
  if (is<TypeError>(error)) return Outcome::type_error;
  if (is<IndexError>(error)) return Outcome::index_error;
  if (is<MemoryError>(error)) return Outcome::memory_error;
  if (is<DeviceError>(error)) return Outcome::device_error;
  if (is<IoError>(error)) return Outcome::io_error;
  if (is<TimeoutError>(error)) return Outcome::timeout_error;
  if (is<Cancelled>(error)) return Outcome::cancelled;
  return Outcome::error;
}

Outcome call_native(NativeFunction function, size_t depth) {
  try {
    Values arguments = take_from(depth);
    send(function(arguments));
    return Outcome::returned;
  } catch (const WouldBlock&) {
    js_send_none();
    return Outcome::would_block;
  } catch (const JsError& error) {
    send(error.thrown);
    return Outcome::js_error;
  } catch (const std::bad_alloc&) {
    send_text("WebAssembly is out of memory. Dispose of arrays, or work in smaller pieces.");
    return Outcome::memory_error;
  } catch (const std::exception& error) {
    send_text(error.what());
    return outcome_of(error);
  }
}

}  // namespace

Natives::Natives(std::initializer_list<Row> rows) {
  for (const Row& row : rows) native_functions()[row.name] = row.function;
}

NativeFunction find_native(std::string_view name) {
  const auto found = native_functions().find(name);
  return found == native_functions().end() ? nullptr : found->second;
}

uint32_t js_number(const Value& object) { return unwrap<JsObject>(object).number; }

Value& held_at(const Value& address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): to JavaScript, an address is a number.
  return *reinterpret_cast<Value*>(static_cast<uintptr_t>(address.as<int64_t>()));
}

Value call_js(const Value& function, const Values& arguments) {
  const uint32_t number = js_number(function);
  send_list(arguments);
  const auto outcome = static_cast<Outcome>(js_invoke(number));
  Value result = std::move(take_last(1)[0]);
  switch (outcome) {
    case Outcome::returned: return result;
    // The back end handles these two, also in destructors.
    case Outcome::device_error: throw DeviceError(result.as<std::string>());
    case Outcome::memory_error: throw MemoryError(result.as<std::string>());
    default: throw JsError{std::move(result)};
  }
}

extern "C" {

EMSCRIPTEN_KEEPALIVE size_t depth() { return incoming().size(); }
EMSCRIPTEN_KEEPALIVE void drop_from(size_t depth) { take_from(depth); }
EMSCRIPTEN_KEEPALIVE void push_none() { incoming().emplace_back(); }
EMSCRIPTEN_KEEPALIVE void push_boolean(bool flag) { incoming().emplace_back(flag); }
EMSCRIPTEN_KEEPALIVE void push_number(double number) { incoming().emplace_back(number); }
EMSCRIPTEN_KEEPALIVE void push_integer(int64_t number) { incoming().emplace_back(number); }
EMSCRIPTEN_KEEPALIVE void push_held(const Value* held) { incoming().push_back(*held); }
EMSCRIPTEN_KEEPALIVE void free_held(const Value* held) { delete held; }

EMSCRIPTEN_KEEPALIVE void push_object(uint32_t number) {
  incoming().push_back(handle(std::make_shared<JsObject>(number)));
}

/// Gives the place to write the bytes to, or null if memory is short or there are none.
EMSCRIPTEN_KEEPALIVE const void* push_bytes(size_t count, bool is_text) {
  // The compiler takes `new` never to fail, so a catch here would be dropped.
  void* volatile const room = std::malloc(count + 16);
  if (room == nullptr) return nullptr;
  std::free(room);
  if (is_text) return incoming().emplace_back(std::string(count, 0)).get_if<std::string>()->data();
  const auto elements = std::make_shared<Elements>(std::string(count, 0), u8);
  incoming().push_back(handle(elements));
  return elements->bytes.data();
}

EMSCRIPTEN_KEEPALIVE void push_list(size_t count) { incoming().emplace_back(take_last(count)); }

EMSCRIPTEN_KEEPALIVE void push_dict(size_t count) {
  Values items = take_last(2 * count);
  NamedValues dict;
  for (size_t i = 0; i < items.size(); i += 2) {
    dict.emplace_back(items[i].as<std::string>(), std::move(items[i + 1]));
  }
  incoming().emplace_back(std::move(dict));
}

/// The function whose name was pushed last, or null.
EMSCRIPTEN_KEEPALIVE NativeFunction find() {
  return find_native(take_last(1)[0].as<std::string>());
}

/// Its arguments are what lies above `depth`. Sends the result, or what describes the error.
EMSCRIPTEN_KEEPALIVE Outcome call(NativeFunction function, size_t depth) {
  return call_native(function, depth);
}

}  // extern "C"

}  // namespace weft::web
