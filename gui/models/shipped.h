#pragma once

#include "base/files.h"

#include <QCoreApplication>
#include <QStandardPaths>

namespace coreshield {

/// A recording that is installed with the programs.
inline Path shippedRecording(const std::string& name) {
    const std::string file = "core-shield/" + name + ".csrec";
    const Path beside =
        Path(QCoreApplication::applicationDirPath().toStdString()).parent_path() / "share" / file;
    const QString elsewhere =
        QStandardPaths::locate(QStandardPaths::GenericDataLocation, QString::fromStdString(file));
    return exists(beside) || elsewhere.isEmpty() ? beside : Path(elsewhere.toStdString());
}

} // namespace coreshield
