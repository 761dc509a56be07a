// Weft inside an application that has its own Vulkan device: it reads the application's buffer, and
// the application reads Weft's.

#include <weft/interop/vulkan.h>
#include <weft/weft.h>

#include <iostream>
#include <numeric>

#include "vulkan_application.h"

int main() try {
  Application application;  // First, so that it outlives Weft's device and arrays.
  const Application::Buffer heights = application.create_buffer(8);
  const Application::Buffer results = application.create_buffer(8);

  const weft::Device device = weft::vulkan::adopt(application.handles(), Application::api_version,
                                                  application.device_info(), {.label = "terrain"});
  const weft::Array x = weft::vulkan::wrap(device, heights.info, 0, {8}, weft::f32);

  for (int frame = 0; frame < 2; ++frame) {
    std::iota(heights.values.begin(), heights.values.end(), 10 * frame);
    const weft::vulkan::ExposedBuffer y = weft::vulkan::expose(x * x + 1);
    application.copy(y, results);  // It waits, so `y` may go and `heights` may change.

    std::cout << "frame " << frame << ':';
    for (const float value : results.values) std::cout << ' ' << value;
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
