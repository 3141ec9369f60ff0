arrays 'u=random(9, 10)'
sed -n '/^kernel heat/,/^}/p' "$ROOT/docs/language.md" >heat.stencil
