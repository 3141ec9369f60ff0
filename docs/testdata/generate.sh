sed -n '/^kernel heat/,/^}/p' "$ROOT/docs/language.md" >heat.stencil
