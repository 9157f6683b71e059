"""Planning of bridges: the synthesized frames that hide a cut or fill a gap."""
