// Takes out of a sample what a reader can work out from the rest of it. That leaves zeros and small
// numbers, and loses nothing. All sums wrap around, so any figures come back as they were.
#pragma once

#include "model/sample.h"

namespace coreshield::recording {

void toResiduals(Sample& sample);
/// It puts the longest records first, and works out the percentiles.
void fromResiduals(Sample& sample);

/// Each bucket has, in place of its start, the number of empty ones before it.
Histogram withSteps(Histogram histogram);
/// False if a bucket lies past the last.
bool undoSteps(Histogram& histogram);

} // namespace coreshield::recording
