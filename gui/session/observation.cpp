#include "gui/session/observation.h"

#include "gui/style/format.h"
#include "recording/digest.h"

namespace coreshield {

void Observation::mark(const recording::Marker& marker) {
    constexpr std::array kinds{Mark::Kind::Protected, Mark::Kind::Released, Mark::Kind::Named};
    history_.timeline.add({kinds.at(static_cast<std::size_t>(marker.kind)),
                           secondsOf(marker.monotonicNs), qt(marker.text)});
}

void Observation::markIntruder(const Intruder& intruder, double moment) {
    if (intruder.asked.intersects(selection_)) {
        history_.timeline.add({Mark::Kind::Intruder, moment, qt(intruder.name)});
    }
}

} // namespace coreshield
