use base64::prelude::{BASE64_STANDARD, Engine};
use warpbook_render::data::Form;
use warpbook_render::{Graphics, terminal_picture};

use crate::{noise, show, terminal};

#[test]
fn the_environment_picks_the_graphics() {
    let detect = |settings: &str| {
        let find = |name: &str| settings.split(' ').find_map(|setting| setting.strip_prefix(name)?.strip_prefix('='));
        Graphics::detect(|name| find(name).map(String::from))
    };
    assert_eq!(detect("TERM=xterm-256color"), Graphics::Indexed);
    assert_eq!(detect("TERM=xterm-256color COLORTERM=truecolor"), Graphics::TrueColour);
    assert_eq!(detect("TERM=xterm-kitty"), Graphics::Kitty);
    assert_eq!(detect("TERM=xterm LC_TERMINAL=iTerm2"), Graphics::Iterm2);
    assert_eq!(detect("TERM=tmux-256color LC_TERMINAL=iTerm2"), Graphics::Indexed);
    assert_eq!(detect("TERM=xterm-kitty NO_COLOR=1"), Graphics::None);
    assert_eq!(detect("TERM=xterm-kitty NO_COLOR="), Graphics::Kitty);
}

#[test]
fn pictures_fit_the_width() {
    for shape in [&[500][..], &[30, 300], &[9, 20, 20]] {
        let document = show(shape, &noise(shape.iter().product(), 3), Form::Auto);
        for columns in 40..130 {
            let text = document.terminal(&terminal(columns, Graphics::None));
            assert!(text.lines().all(|line| line.chars().count() <= columns), "{columns}:\n{text}");
            assert!(!text.contains('\x1b'));
        }
    }
}

#[test]
fn kitty_and_iterm2_get_the_same_png() {
    let document = show(&[60, 60], &noise(3600, 4), Form::Auto);
    let kitty = document.terminal(&terminal(80, Graphics::Kitty));
    let chunks =
        kitty.split("\x1b_G").skip(1).map(|chunk| chunk.split_once("\x1b\\").unwrap().0.split_once(';').unwrap());
    let (keys, data): (Vec<&str>, Vec<&str>) = chunks.unzip();
    assert_eq!(keys[0], "a=T,f=100,C=1,c=30,r=15,q=2,m=1");
    assert_eq!(keys.last(), Some(&"q=2,m=0"));
    assert!(data.iter().all(|chunk| chunk.len() <= 4096));
    let png = BASE64_STANDARD.decode(data.concat()).unwrap();

    let iterm2 = document.terminal(&terminal(80, Graphics::Iterm2));
    let keys = format!("inline=1;size={};width=30;height=15;preserveAspectRatio=0", png.len());
    assert!(iterm2.contains(&format!("\x1b]1337;File={keys}:{}\x07", data.concat())));

    let blocks = terminal_picture(&png, &terminal(21, Graphics::TrueColour)).unwrap();
    assert_eq!((blocks.lines().count(), blocks.matches('▀').count()), (10, 200));
    assert_eq!(terminal_picture(&png[..100], &terminal(21, Graphics::TrueColour)), None);
}
