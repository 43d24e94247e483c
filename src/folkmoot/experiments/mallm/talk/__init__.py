"""The parts of MALLM, whose members take turns to accept or replace a shared draft."""
