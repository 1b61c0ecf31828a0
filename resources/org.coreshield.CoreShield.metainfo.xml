<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.coreshield.CoreShield</id>
  <name>Core Shield</name>
  <summary>See what disturbs a CPU core, and keep it off</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-only AND GPL-2.0-or-later</project_license>
  <description>
    <p>
      Core Shield shows live who takes time from a CPU core, and protects the core in one click, with
      no root shell and no reboot. It is for latency-critical work: trading loops, audio, benchmarks
      and virtual machines.
    </p>
    <ul>
      <li>A map of the machine, with the noise on each core and the best core to take</li>
      <li>Stolen time, measured with eBPF, and an hour of interrupts and switches by cause</li>
      <li>A list of the programs that were kept off</li>
      <li>A lab that shows in a minute what protection is worth</li>
    </ul>
  </description>
  <launchable type="desktop-id">org.coreshield.CoreShield.desktop</launchable>
  <provides>
    <binary>core-shield</binary>
    <binary>core-shieldctl</binary>
    <dbus type="system">org.coreshield.Helper1</dbus>
  </provides>
  <requires>
    <kernel version="6.1" compare="ge">Linux</kernel>
  </requires>
  <supports>
    <control>pointing</control>
    <control>keyboard</control>
  </supports>
  <content_rating type="oars-1.1"/>
</component>
