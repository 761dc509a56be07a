#include "images.h"

#include "core/format.h"
#include "loading.h"

namespace weft::python {
namespace {

bool is_bytes(nb::handle object) {
  return nb::isinstance<nb::bytes>(object) || nb::isinstance<nb::bytearray>(object);
}

bool is_pil_image(nb::handle object) { return nb::hasattr(object, "getexif"); }

Image from_pixels(nb::handle object) {
  const nb::object array = nb::module_::import_("numpy").attr("asarray")(object);
  const auto dtype = nb::cast<std::string>(array.attr("dtype").attr("name"));
  if (dtype != "uint8") {
    fail<TypeError>("Image: the pixels are {}, but must be uint8, from 0 to 255.", dtype);
  }
  const auto shape = nb::cast<std::vector<int64_t>>(array.attr("shape"));
  const nb::bytes bytes(array.attr("tobytes")());
  const auto* data = static_cast<const uint8_t*>(bytes.data());
  return {{data, data + bytes.size()}, shape.at(0), shape.at(1), shape.size() > 2 ? shape[2] : 1};
}

nb::object copy_pixels(const Image& image) {
  const nb::bytearray copy(image.pixels().data(), image.pixels().size());
  return nb::module_::import_("numpy")
      .attr("frombuffer")(copy, "uint8")
      .attr("reshape")(image.height(), image.width(), 3);
}

}  // namespace

bool holds_image(nb::handle object) {
  if (nb::isinstance<Image>(object) || is_bytes(object) || is_pil_image(object)) return true;
  const auto rank = as_integer(nb::getattr(object, "ndim", nb::none()));
  return rank == 2 || rank == 3;
}

Image to_image(nb::handle object) {
  if (nb::isinstance<Image>(object)) return nb::cast<Image>(object);
  if (is_path(object)) {
    return without_gil([path = to_path(object)] { return Image::from_file(path); });
  }
  if (is_bytes(object)) {
    const nb::bytes contents(object);
    const std::span bytes(static_cast<const std::byte*>(contents.data()), contents.size());
    return without_gil([bytes] { return Image::decode(bytes); });
  }
  if (is_pil_image(object)) {
    const nb::object upright = nb::module_::import_("PIL.ImageOps").attr("exif_transpose")(object);
    return from_pixels(upright.attr("convert")("RGB"));
  }
  if (holds_image(object)) return from_pixels(object);
  fail<TypeError>(
      "Image: this {} is not an image. Give a path, a file's bytes, a PIL image, or an array of "
      "shape (height, width) or (height, width, channels).",
      python::type_name(object));
}

void bind_images(nb::module_& module) {
  nb::class_<Image>(module, "Image", "An 8-bit RGB picture on the host.")
      .def(
          "__init__", [](Image* self, nb::handle source) { new (self) Image(to_image(source)); },
          "source"_a,
          "From the path or the bytes of a JPEG or PNG file, a PIL image, or uint8 pixels of\n"
          "shape (height, width) or (height, width, channels).\n\n"
          "It is turned upright by its EXIF orientation, and alpha is dropped.")
      .def_prop_ro("height", &Image::height, "In pixels.")
      .def_prop_ro("width", &Image::width, "In pixels.")
      .def("pixels", copy_pixels, nb::sig("def pixels(self) -> numpy.typing.NDArray[numpy.uint8]"),
           "A copy of the pixels, of shape (height, width, 3).")
      .def("__repr__", [](const Image& image) {
        return format("Image(height={}, width={})", image.height(), image.width());
      });
}

}  // namespace weft::python
