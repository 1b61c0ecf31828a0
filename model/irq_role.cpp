#include "model/irq_role.h"

#include "base/text.h"

#include <map>

namespace coreshield {

IrqRole roleOfIrq(std::string_view description) {
    static const std::map<std::string_view, IrqRole> onArm{{"arch_timer", IrqRole::Timer},
                                                           {"IPI", IrqRole::OtherIpi}};
    static const std::map<std::string_view, IrqRole> underXen{
        {"timer", IrqRole::Timer},           {"resched", IrqRole::Reschedule},
        {"callfunc", IrqRole::FunctionCall}, {"callfuncsingle", IrqRole::FunctionCall},
        {"irqwork", IrqRole::IrqWork},       {"spinlock", IrqRole::OtherIpi},
        {"debug", IrqRole::OtherIpi}};
    const auto words = split(description);
    const std::string_view name = words.empty() ? "" : words.back();
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    const auto& roles = stem == name ? onArm : underXen; // Xen's names end in their CPU.
    const auto found = roles.find(stem);
    return found != roles.end() ? found->second : IrqRole::Device;
}

} // namespace coreshield
