// Values that hold objects of C++, lists and bytes: making them, and looking inside.

#include "native/objects.h"

#include "core/format.h"

namespace weft::web {
namespace {

struct TypedObject {
  std::shared_ptr<void> object;
  const std::type_info* type;
};

}  // namespace

const std::shared_ptr<void>* find_object(const Value& value, const std::type_info& type) {
  const auto* object = value.get_if<registry::Object>();
  if (object == nullptr) return nullptr;
  const auto* typed = static_cast<const TypedObject*>(object->handle.get());
  return *typed->type == type ? &typed->object : nullptr;
}

Value typed_object(std::shared_ptr<void> object, const std::type_info& type) {
  return registry::Object{std::make_shared<TypedObject>(std::move(object), &type),
                          type == typeid(Elements) ? "a typed array" : "an object"};
}

const std::shared_ptr<void>& object_of(const Value& value, const std::type_info& type) {
  if (const auto* object = find_object(value, type)) return *object;
  fail<TypeError>("{} is not the kind of object that this call takes.", to_string(value));
}

const Values& list_of(const Value& value) {
  if (const auto* list = value.get_if<Values>()) return *list;
  fail<TypeError>("{} was given where a list is needed.", to_string(value));
}

const NamedValues& dict_of(const Value& value) {
  if (const auto* dict = value.get_if<NamedValues>()) return *dict;
  fail<TypeError>("{} was given where a plain object is needed.", to_string(value));
}

std::span<const std::byte> bytes_of(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return std::as_bytes(std::span(*text));
  if (const auto* elements = object_if<Elements>(value))
    return std::as_bytes(std::span(elements->bytes));
  fail<TypeError>("{} was given where bytes are needed.", to_string(value));
}

Value typed_array(std::span<const std::byte> bytes, DType dtype) {
  const auto* first = reinterpret_cast<const char*>(bytes.data());
  return handle(std::make_shared<Elements>(std::string(first, bytes.size()), dtype));
}

}  // namespace weft::web
