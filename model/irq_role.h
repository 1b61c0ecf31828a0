// On arm64 and under Xen, the tick and the IPIs have IRQ numbers, as devices do.
#pragma once

#include <string_view>

namespace coreshield {

enum class IrqRole { Device, Timer, Reschedule, FunctionCall, IrqWork, OtherIpi };

/// By the name of its handler, which ends a row of /proc/interrupts. All IPIs of arm64 have one
/// name, and are OtherIpi here.
IrqRole roleOfIrq(std::string_view description);

} // namespace coreshield
